#pragma once

#include <wakedb/log.h>

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace wakedb {

namespace detail {
struct DiffOwner;
}

/// One change in the history of a row, and the transaction that made it.
struct RowVersion {
  Change change() const& { return transaction.changes()[ordinal]; }
  void change() const&& = delete;

  Transaction transaction;
  /// Which of the transaction's changes it is.
  std::size_t ordinal = 0;
};

/// The net changes between two states, by table name and then by key. They live as long as any copy
/// of this object, which is immutable.
class Diff {
 public:
  Diff(std::vector<Change> changes, std::shared_ptr<const detail::DiffOwner> owner)
      : changes_(std::move(changes)), owner_(std::move(owner)) {}

  auto begin() const { return changes_.begin(); }
  auto end() const { return changes_.end(); }
  std::size_t size() const { return changes_.size(); }
  bool empty() const { return changes_.empty(); }

 private:
  std::vector<Change> changes_;
  std::shared_ptr<const detail::DiffOwner> owner_;
};

}  // namespace wakedb
