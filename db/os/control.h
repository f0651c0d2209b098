#pragma once

#include <wakedb/error.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "os/file_header.h"
#include "os/wake_word.h"

namespace wakedb::detail {

/// A byte position in the log as a whole. A segment is named by its first place.
using Place = std::uint64_t;

/// What the live handles of a database share: the content of the mapped control file. It is never
/// synced, and whoever opens the database alone builds it anew from the log.
///
///     checkpoint <= synced <= published <= written
///
/// With Durability::synced, published is synced. With buffered, it is written.
struct Control {
  FileHeader header;

  // Changed under the writer lock.

  /// The end of the last whole frame.
  alignas(64) std::atomic<Place> written = 0;
  /// Set before each append. Past `written`, it marks bytes that must be wiped.
  std::atomic<Place> dirty_end = 0;
  /// The ends of the last frames that hold a record, a schema and a clean close. They are set
  /// before `written`, and so may be ahead of it.
  std::atomic<Place> record_end = 0;
  std::atomic<Place> schema_end = 0;
  std::atomic<Place> close_end = 0;
  /// The trim floor, and the first place that is still kept. The log's own record is the authority.
  std::atomic<Revision> floor = 0;
  std::atomic<Place> floor_place = 0;
  /// No shared consumer has changed since the last record. While it is 0, a commit must look.
  std::atomic<std::uint32_t> consumers_in_step = 0;

  // Changed under the sync lock.

  alignas(64) std::atomic<Place> synced = 0;
  /// A hash of `synced`, without which recovery does not take it as evidence.
  std::atomic<std::uint64_t> synced_check = 0;
  /// Set for the length of a sync. Found set, it means that a sync failed or its process died.
  std::atomic<std::uint32_t> sync_in_doubt = 0;
  /// Frames that handles have already applied were dropped by the kernel, or deleted with their
  /// file. All must close and reopen.
  std::atomic<std::uint32_t> tail_lost = 0;
  /// The last sync that ended was a failure.
  std::atomic<std::uint32_t> sync_failed = 0;

  // Changed by anyone, to manage disk space.

  /// Woken after files of the log were removed or replaced, which `removals` counts.
  WakeWord on_removal;
  /// The place up to which the Reserve is known to suffice for a fold.
  std::atomic<Place> covered = 0;
  std::atomic<std::uint32_t> removals = 0;
  /// The log is durably packed at least up to here.
  std::atomic<Place> packed = 0;
  /// No table's floor was raised after this place. It is raised before such a frame is written.
  std::atomic<Place> expiry_end = 0;

  // Raised by anyone.

  /// What readers may see.
  alignas(64) std::atomic<Place> published = 0;
  /// How much has been folded. The tables' file is the authority.
  std::atomic<Place> checkpoint = 0;
  /// How much of the fold under way is done, in hundredths. It only sets the writers' pace.
  std::atomic<std::uint32_t> fold_percent = 0;
  /// Woken when a record is published, and when any frame is.
  WakeWord on_record;
  WakeWord on_frame;
  /// Counts the syncs of the log.
  std::atomic<std::uint32_t> syncs = 0;

  // Changed under the gate.

  /// Raised whenever the tables' file is replaced.
  std::atomic<std::uint64_t> tables_generation = 0;
  /// The inode of the new tables' file while it is being switched to, and otherwise 0.
  std::atomic<std::uint64_t> incoming_tables = 0;

  /// Where the key files end, if that is past the checkpoint. It is raised under the folder's lock,
  /// and whoever finds one of them damaged sets it to 0.
  std::atomic<Place> filed = 0;

  /// Whether the database has the mark of a replica. It is changed under the gate.
  std::atomic<std::uint32_t> replica = 0;

  // Kept by the ErrorReporter of any handle.

  /// By BackgroundTask.
  alignas(64) std::array<std::atomic<std::uint32_t>, 8> background_errors = {};
  std::array<std::atomic<std::uint64_t>, 28> last_background_error = {};

  /// Lets readers see up to `place`, and wakes those who wait.
  void publish(Place place);
  void set_synced(Place place);
};

static_assert(std::atomic<Place>::is_always_lock_free, "other processes must see the same atomics");

// Live processes of different releases share it, so no member may move.
static_assert(sizeof(Control) == 512 && offsetof(Control, header) == 0 &&
              offsetof(Control, written) == 64 && offsetof(Control, dirty_end) == 72 &&
              offsetof(Control, record_end) == 80 && offsetof(Control, schema_end) == 88 &&
              offsetof(Control, close_end) == 96 && offsetof(Control, floor) == 104 &&
              offsetof(Control, floor_place) == 112 && offsetof(Control, synced) == 128 &&
              offsetof(Control, synced_check) == 136 && offsetof(Control, sync_in_doubt) == 144 &&
              offsetof(Control, tail_lost) == 148 && offsetof(Control, published) == 192 &&
              offsetof(Control, checkpoint) == 200 && offsetof(Control, fold_percent) == 208 &&
              offsetof(Control, on_record) == 212 && offsetof(Control, on_frame) == 216 &&
              offsetof(Control, consumers_in_step) == 120 &&
              offsetof(Control, sync_failed) == 152 &&
              offsetof(Control, tables_generation) == 224 &&
              offsetof(Control, incoming_tables) == 232 &&
              offsetof(Control, background_errors) == 256 &&
              offsetof(Control, last_background_error) == 288);

static_assert(offsetof(Control, on_removal) == 156 && offsetof(Control, covered) == 160 &&
              offsetof(Control, removals) == 168 && offsetof(Control, expiry_end) == 184 &&
              offsetof(Control, packed) == 176 && offsetof(Control, syncs) == 220 &&
              offsetof(Control, filed) == 240 && offsetof(Control, replica) == 248);

/// Raises `value` to `at_least`, and returns what it was.
inline std::uint64_t raise_to(std::atomic<std::uint64_t>& value, std::uint64_t at_least) {
  std::uint64_t seen = value.load();
  while (seen < at_least && !value.compare_exchange_weak(seen, at_least)) {
  }
  return seen;
}

/// How far a control file left by earlier handles shows that the log was synced, or 0.
Place synced_according_to(const Control& stale, std::uint64_t database_id);

}  // namespace wakedb::detail
