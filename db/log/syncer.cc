#include "log/syncer.h"

#include <fmt/format.h>

#include <algorithm>
#include <exception>

#include "log/frame_reader.h"
#include "log/taken_segments.h"
#include "os/attempt.h"

namespace wakedb::detail {
namespace {

constexpr std::string_view sync_holder = "a sync of the log";

Error unknown_outcome(const std::exception& cause) {
  return {ErrorCode::outcome_unknown,
          fmt::format("the last commits may or may not be durable: {}", cause.what())};
}

}  // namespace

bool rewrite_and_sync(Segments& segments, Place from, Place to) {
  FrameReader frames(segments, from);
  while (frames.place() < to) {
    const auto segment = segments.containing(frames.place());
    const auto file = segments.open(*segment, FileSystem::Access::write);
    while (frames.place() < std::min(to, segment->end)) {
      const auto frame = frames.try_next();
      if (!frame) return false;
      // A clean page may be dropped at any moment, so the mapping is checked after it is copied.
      const std::string copy(segment->bytes(frame->place, frame->place + frame_bytes(*frame)));
      const auto again = frame_at(*segment, frame->place);
      if (!again || !again->intact()) return false;
      file->write_bytes(frame->place - segment->start, copy);
    }
    file->sync();
  }
  return true;
}

Syncer::Syncer(Directory& directory, Segments& segments)
    : directory_(directory),
      control_(directory.control()),
      segments_(segments),
      lock_(directory.locks(), Lock::syncer, sync_holder) {}

void Syncer::sync_through(Place place) {
  const LockWait interruption(directory_.location().clock, SyncInterruption::limit());
  std::unique_lock guard(mutex_);
  const auto may_go_on = [&] { return !has_leader_ || control_.synced >= place; };
  if (interruption.endless()) round_over_.wait(guard, may_go_on);
  while (!may_go_on() && !round_over_.wait_for(guard, interruption.slice(), may_go_on)) {
    if (interruption.over(sync_holder)) give_up_waiting(sync_holder);
  }
  std::exception_ptr failure;
  if (control_.synced < place) {
    has_leader_ = true;
    guard.unlock();
    bool has_lock = false;
    try {
      const auto held = lock_.acquire(directory_.sync_wait());
      has_lock = true;
      if (control_.synced < place) sync_written();
    } catch (const std::exception& error) {
      failure = !has_lock && interruption.over(sync_holder)
                    ? std::current_exception()
                    : std::make_exception_ptr(unknown_outcome(error));
    }
    guard.lock();
    has_leader_ = false;
    round_over_.notify_all();
  }
  guard.unlock();
  if (failure) std::rethrow_exception(failure);
  // Whoever synced it may have died before publishing.
  control_.publish(control_.synced);
}

void Syncer::sync_commits_through(Place place) {
  try {
    sync_through(place);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::outcome_unknown) throw;
    throw unknown_outcome(error);
  }
}

void Syncer::sync_before_writing(Place place) {
  try {
    sync_through(place);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::timed_out) throw;
    throw Error(ErrorCode::io, fmt::format("nothing was written, because {}", error.what()));
  }
}

void Syncer::wipe(File& tail, std::uint64_t offset, std::uint64_t bytes) {
  // With the lock held throughout, no other sync can fail and mark these zeros clean.
  const auto held = lock_.acquire(directory_.sync_wait());
  sync_written();
  control_.sync_in_doubt = 1;
  tail.write_zeros(offset, bytes);
  sync_file_at(control_.written);
  control_.sync_in_doubt = 0;
}

void Syncer::rescue() {
  if (control_.published >= control_.written) return;
  const auto held = lock_.acquire(directory_.no_wait());
  if (!stopped_) sync_written();
}

void Syncer::check_tail() const {
  if (control_.tail_lost == 0) return;
  throw Error(ErrorCode::io,
              fmt::format("the end of the log in {} was lost in a failed sync, or another program "
                          "deleted or moved its file: close every handle, and open it again",
                          directory_.location().path));
}

void Syncer::stop() {
  stopped_ = true;
  lock_.wait_for_own_threads();
}

void Syncer::sync_written() {
  if (stopped_) throw Error(ErrorCode::misuse, "the database was closed");
  check_tail();
  const Place from = control_.synced;
  const Place appending_to = control_.dirty_end;
  const Place to = control_.written;
  const bool in_doubt = control_.sync_in_doubt.exchange(1) != 0;
  try {
    if (in_doubt) {
      if (!rewrite_and_sync(segments_, from, to)) control_.tail_lost = 1;
      check_tail();
    } else if (from < to) {
      // A writer syncs a segment before it appends to the next, so one file holds all of this.
      sync_file_at(from);
    }
  } catch (...) {
    control_.sync_failed = 1;
    throw;
  }
  control_.sync_failed = 0;
  control_.set_synced(to);
  ++control_.syncs;
  // The failure may also have hit an append that is still under way, and so was not rewritten.
  if (!in_doubt || appending_to <= to) control_.sync_in_doubt = 0;
  control_.publish(to);
}

void Syncer::close_file() {
  const std::unique_lock guard(file_mutex_, std::try_to_lock);
  // A file that is opened after a write has failed may never hear of the failure.
  if (!guard || !segment_ || segment_->end > control_.synced) return;
  file_.reset();
  segment_.reset();
}

void Syncer::sync_file_at(Place place) {
  const std::lock_guard guard(file_mutex_);
  if (!segment_ || !segment_->contains(place)) {
    auto segment = segments_.containing(place);
    file_ = segments_.open(*segment, FileSystem::Access::read);
    segment_ = std::move(segment);
  }
  file_->sync();
  if (was_taken(directory_, *segment_)) give_up_taken_files();
}

void Syncer::check_last_file() {
  // A database that was deleted whole is not wanted any more.
  if (!is_in_place(directory_)) return;
  attempt([this] {
    const auto is_taken = [this] {
      return was_taken(directory_, *segments_.containing(control_.synced));
    };
    if (!is_taken()) return;
    // Without the lock, the log may have gone on, and that segment may have been packed.
    const auto held = lock_.acquire(directory_.sync_wait());
    if (is_taken()) give_up_taken_files();
  });
  check_tail();
}

// Handles go on using the files that they have open, so all must stop even if those are put back.
void Syncer::give_up_taken_files() {
  control_.tail_lost = 1;
  attempt([this] { put_back_unfolded(directory_, segments_); });
  check_tail();
}

}  // namespace wakedb::detail
