#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <utility>

#include "handles/connection.h"
#include "handles/patience.h"

namespace wakedb::c {

/// A copy of a feed's descriptor. It outlasts the feed, so that a close on another thread cannot
/// leave an event loop watching a number that has come to mean something else.
class LastingDescriptor {
 public:
  LastingDescriptor() = default;
  ~LastingDescriptor();
  LastingDescriptor(const LastingDescriptor&) = delete;
  LastingDescriptor& operator=(const LastingDescriptor&) = delete;

  /// The first call makes the copy.
  int copy_of(int original);
  void make_readable() const;

 private:
  int number_ = -1;
};

/// A handle on a LogQuery, a Subscription or a Consumer. It sleeps without its mutex, so a thread
/// that waits holds up no other.
template <typename Feed>
class FeedHandle : public Handle {
 public:
  /// Runs `body` as the only user of the feed.
  template <typename Body>
  auto use(const Body& body) {
    const std::lock_guard lock(mutex_);
    check_open();
    if (is_lent_) throw Error(ErrorCode::misuse, "this consumer's batch is still being committed");
    return body(*feed_);
  }

  /// Makes whoever holds the result the only user of the feed, on any thread and without the mutex.
  /// That is for a commit, which lasts as long as the disk takes.
  std::shared_ptr<Feed> lend() {
    const auto take_back = [this, held = shared_from_this()](Feed*) {
      const std::lock_guard lock(mutex_);
      is_lent_ = false;
      returned_.notify_all();
    };
    const auto mark = [this](Feed& feed) {
      is_lent_ = true;
      return &feed;
    };
    return {use(mark), take_back};
  }

  /// The same, for a call that needs no mutex and may wait until the handle is closed.
  template <typename Body>
  void share(const Body& body) {
    const std::shared_lock lock(sharing_);
    check_open();
    body(*feed_);
  }

  /// The next item as `show` makes it a result, or null once the feed has finished.
  template <typename Show>
  auto next(std::int64_t timeout_us, const wakedb_stop* stop, const Show& show) {
    Patience patience(this, timeout_us, stop);
    // A poll may have a long backlog to pass over. A timeout of 0 asks it to reach the end.
    if (timeout_us != 0) patience.limit_polls(connection()->alarm());
    // The revision is noted before the look that finds nothing, so no commit can slip between.
    for (std::optional<Revision> seen;; seen = database().revision()) {
      {
        std::unique_lock lock(mutex_);
        while (is_lent_) {
          if (patience.is_over()) patience.give_up();
          const Wait rest = patience.rest();
          returned_.wait_for(lock, rest.stop, rest.timeout.value_or(std::chrono::hours(1)),
                             [this] { return !is_lent_; });
        }
        check_open();
        if (!unshown_) unshown_ = feed_->next(patience.poll());
        decltype(show(*feed_, *unshown_)) result = nullptr;
        if (unshown_) result = show(*feed_, *unshown_);
        unshown_.reset();
        if (result != nullptr || feed_->finished()) return result;
      }
      if (patience.is_over()) patience.give_up();
      if (seen) database().wait_past(*seen, patience.rest());
    }
  }

  int descriptor() {
    const std::lock_guard lock(mutex_);
    check_open();
    // A commit does not touch what this does, so the feed may be lent.
    return descriptor_.copy_of(feed_->descriptor());
  }

 protected:
  FeedHandle(std::shared_ptr<Connection> connection, std::string_view kind, Feed feed)
      : Handle(std::move(connection), kind), feed_(std::move(feed)) {}

 private:
  void shut() override {
    // A consumer writes as it ends, which it must not wait for with the mutex.
    std::optional<Feed> last;
    const std::unique_lock alone(sharing_);
    std::unique_lock lock(mutex_);
    returned_.wait(lock, [this] { return !is_lent_; });
    last = std::exchange(feed_, std::nullopt);
    unshown_.reset();
    descriptor_.make_readable();
  }

  std::shared_mutex sharing_;
  std::mutex mutex_;
  std::condition_variable_any returned_;
  bool is_lent_ = false;
  std::optional<Feed> feed_;
  /// An item waits here if there was no memory for its result, so that none is skipped.
  decltype(std::declval<Feed>().next()) unshown_;
  LastingDescriptor descriptor_;
};

}  // namespace wakedb::c
