#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

#include "log/frame.h"
#include "log/reserve.h"
#include "log/spare_segment.h"
#include "log/syncer.h"
#include "os/worker.h"

namespace wakedb::detail {

/// Appends frames to the log. Every call but reserve(), close_file() and stop() needs the writer
/// lock.
class LogWriter {
 public:
  /// What a frame may take on a full disk.
  enum class Space {
    /// Nothing: the Reserve must cover it.
    ordinary,
    /// A part of the Reserve, because a consumer's position is what holds the log back.
    position,
    /// That, and the end of the segment, which other frames leave free for a trim or a close.
    reserved,
  };

  LogWriter(Directory& directory, ErrorReporter& errors, Segments& segments, Syncer& syncer,
            std::uint64_t segment_bytes);

  /// Deals with whatever a failed or killed append, or a power cut, left past the last frame. It
  /// must succeed before the next append, or a discarded frame could come back behind a new one.
  void mend_tail();

  /// Returns the frame's end. It is neither synced nor published. If this throws anything but
  /// ErrorCode::outcome_unknown, the frame is not in the log.
  Place append(const Payload& payload, Space space = Space::ordinary);

  /// Sets the last `bytes` that were appended on their way to the disk.
  void start_sync(std::uint64_t bytes);

  /// Ends the present segment, unless it is empty, and goes on in one of the smallest size. Returns
  /// where that starts.
  Place start_segment();

  /// Whether to start a sync that no commit waits for, so that the next roll has little to sync.
  /// It says so each time that the room in the segment has halved.
  bool wants_early_sync();
  /// Whether a frame of that size could be appended without waiting for a sync.
  bool has_room_for(std::uint64_t bytes);

  Reserve& reserve() { return reserve_; }
  /// Closes the segment that was last written to, if the log has gone on to another.
  void close_file();

  /// Ends the background work.
  void stop() { spare_maker_.stop(); }

 private:
  void prepare_spare();
  void open_tail();
  Blanking suitable_blanking(Place end) const;
  void make_room(std::uint64_t bytes, Space space);
  void roll(std::uint64_t needed_bytes, std::uint64_t wanted_bytes);
  Place write(const Payload& payload);
  void note_written(const Payload& payload, Place end);
  void wipe_tail();
  Place next_place() const;
  std::uint64_t next_segment_bytes() const;

  Control& control_;
  Segments& segments_;
  Syncer& syncer_;
  const std::uint64_t segment_bytes_;

  /// Only close_file() contends for it.
  std::mutex tail_mutex_;
  std::shared_ptr<const Segment> tail_;
  std::unique_ptr<File> file_;
  bool spare_requested_ = false;
  /// When this handle opened the tail.
  Place written_at_opening_ = 0;
  std::uint32_t syncs_at_opening_ = 0;
  Place last_early_sync_ = 0;

  SpareSegment spare_;
  Reserve reserve_;
  std::atomic<std::uint64_t> spare_bytes_ = 0;
  Worker spare_maker_;
};

}  // namespace wakedb::detail
