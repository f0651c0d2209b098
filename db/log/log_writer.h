#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "log/frame.h"
#include "log/spare_segment.h"
#include "log/syncer.h"
#include "os/worker.h"

namespace wakedb::detail {

/// Appends frames to the log. Every call but stop() needs the writer lock.
class LogWriter {
 public:
  /// Ordinary frames leave the end of each segment free, so that a trim or a close can be logged
  /// on a full disk.
  enum class Space { ordinary, reserved };

  LogWriter(Directory& directory, ErrorReporter& errors, Segments& segments, Syncer& syncer,
            std::uint64_t segment_bytes);

  /// Deals with whatever a failed or killed append, or a power cut, left past the last frame. It
  /// must succeed before the next append, or a discarded frame could come back behind a new one.
  void mend_tail();

  /// Returns the frame's end. It is neither synced nor published. If this throws anything but
  /// ErrorCode::outcome_unknown, the frame is not in the log.
  Place append(const Payload& payload, Space space = Space::ordinary);

  /// Whether to start a sync that no commit waits for, so that the next roll has little to sync.
  /// It says so each time that the room in the segment has halved.
  bool wants_early_sync();

  /// Ends the background work.
  void stop() { spare_maker_.stop(); }

 private:
  void open_tail();
  void roll(std::uint64_t needed_bytes);
  Place write(const Payload& payload);
  void note_written(const Payload& payload, Place end);
  void wipe_tail();
  Place next_place() const;
  std::uint64_t next_segment_bytes() const;

  Control& control_;
  Segments& segments_;
  Syncer& syncer_;
  const std::uint64_t segment_bytes_;

  std::shared_ptr<const Segment> tail_;
  std::unique_ptr<File> file_;
  bool spare_requested_ = false;
  Place last_early_sync_ = 0;

  SpareSegment spare_;
  std::atomic<std::uint64_t> spare_bytes_ = 0;
  Worker spare_maker_;
};

}  // namespace wakedb::detail
