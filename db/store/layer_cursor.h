#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "store/key_order.h"

namespace wakedb::detail {

/// A map as it was at one stamp.
struct Layer {
  const KeyOrder* keys;
  std::uint64_t stamp;
};

/// Walks several layers as one, in key order. Where layers share a key the earliest in the list
/// wins. Erased keys are shown, since they hide what lies beneath.
class LayerCursor {
 public:
  /// The maps and `range` must outlive it.
  LayerCursor(const std::vector<Layer>& layers, const KeyRange& range, Direction direction);

  bool valid() const { return current_ != nullptr; }
  std::string_view key() const { return current_->node->key(); }
  const Version& version() const { return *current_->version; }
  void advance();

 private:
  struct Track {
    Layer layer;
    const MapNode* node;
    const Version* version;
  };

  const MapNode* step(const Track& track) const;
  /// Moves on from `track.node` to a key that has a version at the layer's stamp.
  void settle(Track& track) const;
  void choose();

  const KeyRange& range_;
  const bool forward_;
  std::vector<Track> tracks_;
  const Track* current_ = nullptr;
};

}  // namespace wakedb::detail
