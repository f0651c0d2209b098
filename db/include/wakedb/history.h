#pragma once

#include <wakedb/log.h>

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace wakedb {

/// One change in the history of a row, and the transaction that made it.
struct RowVersion {
  Change change() const { return transaction.changes()[ordinal]; }

  Transaction transaction;
  /// Which of the transaction's changes it is.
  std::size_t ordinal = 0;
};

/// The net changes between two states, by table name and then by key. A row is left out if what it
/// was at the earlier state has been erased.
class Diff {
 public:
  explicit Diff(std::vector<Change> changes, std::vector<std::string> expired_tables = {})
      : changes_(std::move(changes)), expired_tables_(std::move(expired_tables)) {}

  auto begin() const { return changes_.begin(); }
  auto end() const { return changes_.end(); }
  std::size_t size() const { return changes_.size(); }
  bool empty() const { return changes_.empty(); }
  /// The tables that are left out, because their short history does not reach back that far.
  const std::vector<std::string>& expired_tables() const { return expired_tables_; }

 private:
  std::vector<Change> changes_;
  std::vector<std::string> expired_tables_;
};

}  // namespace wakedb
