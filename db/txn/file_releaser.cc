#include "txn/file_releaser.h"

#include <chrono>
#include <utility>

#include "os/attempt.h"

namespace wakedb::detail {

void FileReleaser::start() {
  thread_ =
      start_quiet_thread([this, seen = news()](const std::stop_token& stop) { run(stop, seen); });
}

void FileReleaser::stop() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
}

void FileReleaser::announce_removal() {
  ++control_.removals;
  control_.on_removal.wake();
  drop_references();
  if (log_.reserve().is_tight()) segments_.move_removed_to_memory();
}

void FileReleaser::run(const std::stop_token& stop, std::uint64_t seen) {
  using namespace std::chrono_literals;
  const std::stop_callback wake_on_stop(stop, [this] { control_.on_removal.wake(); });
  const LockInterruption interruption(stop);
  bool second_look_due = false;
  while (true) {
    const std::uint32_t prepared = control_.on_removal.prepare();
    if (stop.stop_requested()) return;
    tables_.release_replaced();
    const std::uint64_t latest = news();
    const bool is_news = std::exchange(seen, latest) != latest;
    if (is_news || second_look_due) {
      attempt([&] {
        drop_references();
        // Most readers are done in a moment, so copying waits for that unless the room is needed.
        if (second_look_due || log_.reserve().is_tight()) segments_.move_removed_to_memory();
      });
    }
    second_look_due = is_news;
    control_.on_removal.sleep(prepared, second_look_due ? Duration(500ms) : Duration(2s));
  }
}

void FileReleaser::drop_references() {
  if (!segments_.forget_removed(control_.checkpoint)) return;
  syncer_.close_file();
  log_.close_file();
  // This drops what is folded, and has the next fold cover the rest. It needs a free snapshot.
  attempt([this] { follower_.end_generation(0); });
}

}  // namespace wakedb::detail
