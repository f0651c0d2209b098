#pragma once

#include <wakedb/scan.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "os/fork_guard.h"
#include "txn/engine.h"
#include "txn/horizon.h"

namespace wakedb::detail {

/// The rows of one loop over a Scan.
class RowCursor {
 public:
  virtual ~RowCursor() = default;
  /// False at the end.
  virtual bool next(Row& row) = 0;
};

/// What a Reader reads. This one is a snapshot of the present; a write transaction and a snapshot
/// of the past derive from it.
class Source {
 public:
  explicit Source(State state) : state_(std::move(state)) {}
  virtual ~Source() = default;

  const Head& head() const { return state_.head; }
  const Catalog& catalog() const { return *state_.catalog; }
  const ForkGuard& fork_guard() const { return fork_guard_; }
  Horizon horizon() const { return Horizon(state_); }

  /// The entry of the row with this key in the store.
  virtual std::optional<Entry> find_row(std::string_view key) {
    return state_.view.find_again(key);
  }
  /// A view that later writes do not change.
  virtual StoreView store() { return state_.view; }
  virtual std::unique_ptr<RowCursor> open(const ScanPlan& plan);

  /// Room to encode a key in, which saves an allocation for each read.
  std::string& scratch_key() { return scratch_key_; }

 protected:
  const State& state() const { return state_; }

 private:
  const ForkGuard fork_guard_;
  const State state_;
  std::string scratch_key_;
};

}  // namespace wakedb::detail
