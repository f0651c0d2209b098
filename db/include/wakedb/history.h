#pragma once

#include <wakedb/log.h>

#include <cstddef>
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

/// The net changes between two states, by table name and then by key.
class Diff {
 public:
  explicit Diff(std::vector<Change> changes) : changes_(std::move(changes)) {}

  auto begin() const { return changes_.begin(); }
  auto end() const { return changes_.end(); }
  std::size_t size() const { return changes_.size(); }
  bool empty() const { return changes_.empty(); }

 private:
  std::vector<Change> changes_;
};

}  // namespace wakedb
