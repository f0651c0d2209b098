#pragma once

#include <wakedb/log.h>

#include <deque>
#include <memory>
#include <optional>

#include "txn/engine.h"

namespace wakedb::detail {

/// The transactions after one revision and up to another, newest first. The log reads only
/// forwards, so this takes it in stretches from the end, and holds one stretch at a time.
class BackwardLog {
 public:
  BackwardLog(std::shared_ptr<Engine> engine, Revision after, Revision to)
      : engine_(std::move(engine)), after_(after), to_(to) {}

  std::optional<Transaction> next();

 private:
  void read_stretch();

  const std::shared_ptr<Engine> engine_;
  const Revision after_;
  /// The last revision that no stretch has had.
  Revision to_;
  Revision stretch_ = 1;
  std::deque<Transaction> held_;
};

}  // namespace wakedb::detail
