#pragma once

#include <gtest/gtest.h>
#include <wakedb/database.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "support/errors.h"
#include "support/files.h"
#include "things.wakedb.h"

namespace wakedb::testing {

/// Small enough that a short test rolls segments and folds.
inline const Options small_limits = {.max_unfolded_bytes = 64 << 10, .segment_bytes = 32 << 10};

/// Beside this, tables of some dozen kilobytes are large, so that the log is filed between folds.
inline constexpr std::uint64_t tiny_backlog_bytes = 8 << 10;

inline std::vector<std::string> key_files_in(const std::string& database) {
  std::vector<std::string> paths;
  std::error_code not_created_yet;
  for (const auto& entry :
       std::filesystem::directory_iterator(database + "/log", not_created_yet)) {
    if (entry.path().extension() == ".keys") paths.push_back(entry.path());
  }
  return paths;
}

/// The schema of things.fbs, with one piece of its text replaced.
inline Schema things_with(std::string_view piece, std::string_view replacement) {
  std::string text(things::schema().text());
  return Schema::parse(text.replace(text.find(piece), piece.size(), replacement));
}

inline Commit set_counter(const Database& db, const std::string& name, std::int64_t value,
                          std::size_t payload_bytes = 0) {
  return db.write({}, [&](WriteTxn& txn) {
    txn.put(things::counters,
            {.name = name, .value = value, .payload = std::vector<std::uint8_t>(payload_bytes, 7)});
  });
}

inline std::optional<std::int64_t> counter(const Reader& reader, std::string_view name) {
  const auto row = reader.get(things::counters, name);
  return row ? std::optional(row->value()) : std::nullopt;
}

template <typename TaskScan>
std::vector<std::int64_t> ids(TaskScan scan) {
  std::vector<std::int64_t> found;
  for (const auto task : scan) found.push_back(task.id());
  return found;
}

/// A database with the schema of things.fbs, in a directory of its own.
class DatabaseTest : public ::testing::Test {
 protected:
  void reopen(const Options& options = {}) {
    db.close();
    db = Database::open(path, things::schema(), options);
  }

  Commit put(const things::Task& task) {
    return db.write({}, [&](WriteTxn& txn) { txn.put(things::tasks, task); });
  }

  /// Runs `check` on a snapshot while the rows are in the overlay, and again once they are folded.
  template <typename Check>
  void before_and_after_fold(const Check& check) {
    check(db.snapshot());
    db.fold();
    check(db.snapshot());
  }

  TempDirectory directory;
  std::string path = directory / "db";
  Database db = Database::open(path, things::schema());
};

}  // namespace wakedb::testing
