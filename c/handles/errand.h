#pragma once

#include <wakedb/clock.h>

#include <functional>
#include <memory>
#include <mutex>

namespace wakedb::c {

/// Threads that nobody joins. Each is kept for a moment after its work, since starting one costs
/// more than a short commit does. Any thread may use it, and its own work may destroy it.
class Runners {
 public:
  Runners();
  ~Runners();
  Runners(const Runners&) = delete;
  Runners& operator=(const Runners&) = delete;

  /// Starts `work` at once, whatever else is running. It must not throw.
  void start(std::function<void()> work);

 private:
  struct Shared;
  const std::shared_ptr<Shared> shared_;
};

/// Work that cannot be cut short, such as a commit. Another thread does it, so that the caller can
/// stop waiting. Any thread may use it.
class Errand {
 public:
  /// Does `work`, and throws what that throws. If the deadline comes first it throws
  /// WAKEDB_UNFINISHED, and the work goes on.
  void run(Runners& runners, const Deadline& deadline, std::function<void()> work);
  /// It stays true once that work has ended.
  bool was_left_unfinished();
  /// Waits in the same way for the work that run() last left unfinished, if there is any.
  void resume(const Deadline& deadline);
  /// Makes it as if no work had been left unfinished.
  void forget();

 private:
  struct Outcome;

  std::mutex mutex_;
  std::shared_ptr<Outcome> unfinished_;
};

}  // namespace wakedb::c
