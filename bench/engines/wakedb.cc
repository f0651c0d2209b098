#include <wakedb/admin.h>
#include <wakedb/database.h>
#include <wakedb/version.h>

#include <deque>
#include <stdexcept>

#include "engines/engine.h"
#include "engines/item_view.h"
#include "engines/unpacked_log.h"
#include "workspace.h"

namespace wakedb::bench {
namespace {

using bench_schema::items;

/// How many pipelined commits may be on their way before the writer waits for the oldest.
constexpr std::size_t most_pending_commits = 1000;

std::span<const std::uint8_t> as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

Options options_for(Commits commits) {
  return {.durability = commits == Commits::buffered ? Durability::buffered : Durability::synced};
}

Item find(const Reader& reader, const ItemKey& key) {
  const auto view = reader.get(items, view_of(key));
  if (!view) throw std::runtime_error("a row is missing");
  return to_item(*view);
}

class WakedbEngine final : public Engine {
 public:
  WakedbEngine(Database database, Commits commits)
      : database_(std::move(database)), commits_(commits) {}
  WakedbEngine(const std::string& directory, Commits commits)
      : WakedbEngine(Database::open(directory, bench_schema::schema(), options_for(commits)),
                     commits) {}

  std::unique_ptr<Engine> connect() override {
    return std::make_unique<WakedbEngine>(database_, commits_);
  }

  void insert(std::span<const Item> new_items) override {
    write([&](WriteTxn& txn) {
      for (const Item& item : new_items) txn.insert(items, to_record(item));
    });
  }

  void update(std::span<const Update> updates) override {
    write([&](WriteTxn& txn) {
      for (const Update& update : updates) {
        txn.put(items, to_record(update.apply_to(find(txn, update.key))));
      }
    });
  }

  std::uint64_t get(std::span<const ItemKey> keys) override {
    const Snapshot snapshot = database_.snapshot();
    std::uint64_t sum = 0;
    for (const ItemKey& key : keys) sum += glance_at(find(snapshot, key));
    return sum;
  }

  Glances scan() override {
    const Snapshot snapshot = database_.snapshot();
    Glances rows;
    for (const auto view : snapshot.scan(items)) rows.add(to_item(view));
    return rows;
  }

  Glances index_scan(std::span<const std::uint64_t> owners) override {
    const Snapshot snapshot = database_.snapshot();
    Glances rows;
    for (const std::uint64_t owner : owners) {
      for (const auto view : snapshot.scan(items.by_owner, owner)) rows.add(to_item(view));
    }
    return rows;
  }

  std::uint64_t log_end() override { return database_.revision(); }

  Glances replay(std::uint64_t after) override {
    Glances changes;
    read_log(after, [&](const Item& old, const Item& now) { changes.add(old, now); });
    return changes;
  }

  void settle() override {
    wait_until_pending(0);
    database_.fold();
  }

  // Otherwise the background would pack the load's log during a timed run.
  void finish_loading() override {
    settle();
    pack(database_);
  }

  Contents contents(std::uint64_t after) override {
    Contents contents;
    const Snapshot snapshot = database_.snapshot();
    for (const auto view : snapshot.scan(items)) contents.add_row(to_item(view));
    // A scan yields rows, not entries, so only the value asked for shows where an entry lies.
    for (std::uint64_t owner = 0; owner < owner_count; ++owner) {
      for (const auto view : snapshot.scan(items.by_owner, owner)) {
        contents.add_index_entry(owner, as_text(view.key()));
      }
    }
    read_log(after, [&](const Item& old, const Item& now) { contents.add_change(old, now); });
    return contents;
  }

  std::optional<std::uint64_t> unfolded_bytes() override {
    return database_.stats().unfolded_bytes;
  }

 private:
  void write(const Database::TxnFunction& function) {
    if (commits_ == Commits::pipelined) {
      pending_.push_back(database_.write_async({}, function));
      wait_until_pending(most_pending_commits);
    } else {
      database_.write({}, function);
    }
  }

  void wait_until_pending(std::size_t most) {
    for (; pending_.size() > most; pending_.pop_front()) pending_.front().wait();
  }

  template <typename Visit>
  void read_log(Revision after, const Visit& visit) {
    LogReader log = database_.read_log(after);
    const Wait no_wait = Wait::none();
    while (const auto transaction = log.next(no_wait)) {
      for (const Change& change : transaction->changes()) {
        visit(to_item(change.before(items).value()), to_item(change.after(items).value()));
      }
    }
  }

  const bench_schema::Item& to_record(const Item& item) {
    const auto key = as_bytes(item.key);
    const auto payload = as_bytes(item.payload);
    record_.key.assign(key.begin(), key.end());
    record_.owner = item.owner;
    record_.version = item.version;
    record_.payload->assign(payload.begin(), payload.end());
    record_.parity = static_cast<std::uint8_t>(item.owner % 2);
    return record_;
  }

  Database database_;
  Commits commits_;
  std::deque<PendingCommit> pending_;
  // Reused for every write, as the peers reuse their buffers.
  bench_schema::Item record_{.payload = std::vector<std::uint8_t>()};
};

std::uint64_t pack_wakedb(const std::string& directory) {
  const Database database = Database::open(directory);
  pack(database);
  database.close();
  return bytes_under(directory);
}

std::unique_ptr<Engine> open_unpacked_wakedb(const std::string& directory, Commits commits) {
  return std::make_unique<WakedbEngine>(
      Database::open(directory, bench_schema::schema(), without_packing(options_for(commits))),
      commits);
}

}  // namespace

EngineKind wakedb_engine() {
  return {.name = "wakedb",
          .version = WAKEDB_VERSION,
          .open = open_engine<WakedbEngine>,
          .groups_commits = true,
          .pack = pack_wakedb,
          .open_unpacked = open_unpacked_wakedb};
}

}  // namespace wakedb::bench
