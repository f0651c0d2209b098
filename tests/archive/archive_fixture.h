#pragma once

#include <wakedb/admin.h>
#include <wakedb/archive.h>
#include <wakedb/consumer.h>
#include <wakedb/forget.h>
#include <wakedb/json.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>

#include "cli/cli_fixture.h"
#include "support/errors.h"
#include "support/manual_clock.h"

namespace wakedb::testing {

using namespace std::chrono_literals;
using Ranges = std::vector<ArchivedRange>;

/// Nothing in the archiver cleans up after this exception, so the store is left as by a kill.
struct Killed {};

/// A directory store that tells a hook of each call before it makes it.
class WatchedStore final : public ArchiveStore {
 public:
  explicit WatchedStore(const std::string& path) : inner_(directory_store(path)) {}

  std::vector<std::string> list() override {
    hook("list", "");
    return inner_->list();
  }
  std::optional<std::string> get(const std::string& name) override {
    hook("get", name);
    return inner_->get(name);
  }
  void put(const std::string& name, std::string_view bytes) override {
    inner_->put(name, bytes.substr(0, bytes.size() / 2));
    hook("put", name);
    inner_->put(name, bytes);
  }
  void remove(const std::vector<std::string>& names) override {
    for (const std::string& name : names) {
      hook("remove", name);
      inner_->remove({name});
    }
  }

  std::chrono::seconds time_to_settle() const override { return settling; }

  std::chrono::seconds settling = {};
  std::function<void(std::string_view call, std::string_view name)> hook = [](auto, auto) {};

 private:
  std::unique_ptr<ArchiveStore> inner_;
};

class Archive : public CliTest {
 protected:
  static void SetUpTestSuite() { keep_temporary_files_in_memory(); }

  Database open(const std::string& path) { return Database::open(path, {.clock = &clock}); }

  /// Commits one revision, a minute after the last.
  void put(const Database& db, const std::string& owner = "", int id = 0) {
    clock.advance(1min);
    const Schema schema = db.schema();
    const RowBuffer row = row_from_json(
        schema.table("tasks"), R"({"project":"web","id":)" + std::to_string(id) + R"(,"owner":")" +
                                   owner + std::to_string(++serial) + R"("})");
    db.write({.type = "AddTask"}, [&](WriteTxn& txn) { txn.put(row.row()); });
  }

  void put_and_archive(const Database& db, int times, const ArchiveOptions& options = {}) {
    for (int i = 0; i < times; ++i) {
      put(db);
      archive(db, *store, options);
    }
  }

  static void erase(const Database& db, int id) {
    const Schema schema = db.schema();
    db.write({.type = "AddTask"},
             [&](WriteTxn& txn) { txn.erase(schema.table("tasks"), {"web", id}); });
  }

  static Forgotten forget_task(const Database& db, int id) {
    return forget(db, "tasks", {{"web", id}}, {.force = true});
  }

  std::string copy_of_files() {
    std::string path = fresh();
    std::filesystem::copy(database, path, std::filesystem::copy_options::recursive);
    return path;
  }

  ::testing::AssertionResult is_refused(const Database& db) const {
    return throws(ErrorCode::other_history, {"--take-over"}, [&] { archive(db, *store); });
  }

  std::string fresh() { return directory / ("copy" + std::to_string(++serial)); }

  std::string restored(const RestoreOptions& options = {}) {
    std::string path = fresh();
    restore(*store, path, options);
    return path;
  }

  static std::string digest_of(const Database& db) { return digest(db, 0, db.revision()).text; }
  /// Each task, by its id.
  static std::map<int, std::string> tasks_in(const Database& db) {
    std::map<int, std::string> tasks;
    const Snapshot now = db.snapshot();
    const Schema schema = now.schema();
    for (int id = 0; id < 8; ++id) {
      if (const auto row = now.get(schema.table("tasks"), {"web", id})) tasks[id] = row->bytes;
    }
    return tasks;
  }

  static std::string digest_at(const std::string& path) {
    return digest_of(Database::open(path, {.read_only = true}));
  }

  Words files_ending(std::string_view ending) const {
    Words names = store->list();
    std::erase_if(names, [&](const std::string& name) { return !name.ends_with(ending); });
    std::ranges::sort(names);
    return names;
  }

  ManualClock clock;
  int serial = 0;
  std::string target = directory / "archive";
  std::unique_ptr<ArchiveStore> store = directory_store(target);
};

}  // namespace wakedb::testing
