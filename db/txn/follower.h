#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "log/frame_reader.h"
#include "store/store_view.h"
#include "txn/catalog.h"
#include "txn/row_entries.h"

namespace wakedb::detail {

/// What `head` becomes with the frame that follows it.
Head head_after(Head head, const Frame& frame);
/// Whether the place of the record in that frame is kept in spaces::marks.
bool takes_mark(const Head& head, const Frame& frame);

/// Applies the log to this handle's overlay. It is the only way in which state changes, whether a
/// frame was written by this handle, by another process or before a crash. Any thread may call it.
class Follower {
 public:
  /// Gives the tables' file. One that replaces another has folded at least as much.
  using Tables = std::function<std::shared_ptr<const Checkpoint>()>;

  Follower(Segments& segments, Tables tables, Catalogs& catalogs, std::uint64_t generation_bytes);

  /// The store at `place`, which must have been written. If the checkpoint's reach or the end of
  /// the key files is later, the store there.
  StoreView view_at(Place place) { return view_at(place, false); }
  /// Applies the log up to `place`, and ends the newest generation there or later, so that it can
  /// be dropped once it is folded or filed. Returns the store at that end, with the latest key
  /// files.
  StoreView end_generation(Place place);

  Segments& segments() const { return segments_; }

 private:
  /// Unless `must_tidy`, it leaves the overlay as it is if another thread is changing that.
  StoreView view_at(Place place, bool must_tidy);
  Place filed() const;
  std::shared_ptr<const Overlay> overlay() const;
  void set_overlay(Overlay overlay);

  // These need `apply_mutex_`.
  // The first two return false if the caller must start again, from a later checkpoint or file.
  bool catch_up(const StoreView& view);
  /// Takes in the key files up to `filed`, and drops what they or the checkpoint make needless.
  bool tidy(const Head& checkpoint, Place filed);
  Generation& generation_for(const Frame& frame);
  void apply(const Frame& frame, const StoreView& view);
  void apply_record(const Frame& frame, const StoreView& view, VersionedMap& map);

  Segments& segments_;
  const Tables tables_;
  Catalogs& catalogs_;
  const std::uint64_t generation_bytes_;

  std::mutex apply_mutex_;
  Head head_;
  FrameReader frames_;
  std::shared_ptr<Generation> open_generation_;
  /// The next is likely to need as much room.
  std::size_t last_generation_keys_ = 8;
  std::shared_ptr<const Catalog> catalog_;
  RowEntries row_entries_;

  /// Readers need only these, so that they do not wait for frames that they will not see.
  mutable std::mutex overlay_mutex_;
  std::shared_ptr<const Overlay> overlay_;
};

}  // namespace wakedb::detail
