#pragma once

#include <wakedb/log.h>

#include <memory>
#include <optional>
#include <thread>

#include "history/record_owner.h"
#include "log/frame_reader.h"
#include "os/ready_signal.h"
#include "txn/engine.h"

namespace wakedb::detail {

/// What stands behind a LogReader. It reads the log itself, and so needs no overlay or snapshot.
class LogTail {
 public:
  /// If `chain` is given, this history must have it at `after`.
  LogTail(std::shared_ptr<Engine> engine, Revision after, std::optional<std::uint64_t> chain);

  std::optional<Transaction> next(const Wait& wait);
  Position position() const { return position_; }
  int descriptor();
  bool forked() const { return engine_->fork_guard().forked(); }

 private:
  std::optional<Transaction> read_published();
  void check_floor();
  void take_horizon(const State& state);
  /// The frame's record as a reader may see it, which `owner_` is made to keep alive.
  std::string_view take(const Frame& frame);
  template <typename Keeper>
  void update_owner(const std::shared_ptr<Keeper>& keeper, Revision schema_revision);
  void raise_on_commits(const std::stop_token& stop);

  const std::shared_ptr<Engine> engine_;
  Control& control_;
  FrameReader frames_;
  Position position_;
  Horizon horizon_;
  std::shared_ptr<const Horizon> overdue_;
  /// The place of the state that it was read from.
  Place horizon_end_ = 0;

  std::shared_ptr<const RecordOwner> owner_;
  /// The last migration whose secrets the owner's catalog is known to hide.
  Place owner_schema_end_ = 0;

  std::optional<ReadySignal> signal_;
  std::jthread watcher_;
};

}  // namespace wakedb::detail
