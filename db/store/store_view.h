#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string_view>

#include "store/checkpoint.h"
#include "store/layer_cursor.h"
#include "store/overlay.h"

namespace wakedb::detail {

/// The whole store at one place in the log: a checkpoint, the overlay on top of it and, in a write
/// transaction, its own writes on top of that. Entries live as long as any copy of it.
struct StoreView {
  std::optional<Entry> find(std::string_view key) const;
  /// The same, for a key that is likely to be read again before it is written.
  std::optional<Entry> find_again(std::string_view key) const;
  /// The same, for a key that the checkpoint is known not to have.
  std::optional<Entry> find_unfolded(std::string_view key) const;
  Head head() const;

  std::shared_ptr<const CheckpointReader> checkpoint;
  std::shared_ptr<const Overlay> overlay;
  Place place = 0;
  std::shared_ptr<const VersionedMap> pending = {};
  std::uint64_t pending_stamp = 0;
};

/// Walks the live keys of a view, in a range.
class StoreCursor {
 public:
  StoreCursor(StoreView view, KeyRange range, Direction direction = Direction::forward);
  StoreCursor(const StoreCursor&) = delete;
  StoreCursor& operator=(const StoreCursor&) = delete;

  bool valid() const { return from_layers_ || below_.valid(); }
  std::string_view key() const { return from_layers_ ? layers_.key() : below_.key(); }
  const Entry& entry() const { return from_layers_ ? layers_.version().entry : below_.entry(); }
  void advance();

  const StoreView& view() const { return view_; }

 private:
  void settle();

  const StoreView view_;
  const KeyRange range_;
  const bool forward_;
  LayerCursor layers_;
  CheckpointCursor below_;
  bool from_layers_ = false;
  /// A caller that goes on after damage meets it again, rather than a gap.
  std::exception_ptr failure_;
};

/// The overlay's generations as they were at `place`, and then its key files.
std::vector<Layer> layers_of(const Overlay& overlay, Place place);

}  // namespace wakedb::detail
