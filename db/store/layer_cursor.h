#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "store/key_file.h"
#include "store/key_order.h"

namespace wakedb::detail {

/// A map as it was at one stamp, or else a key file.
struct Layer {
  const KeyOrder* keys = nullptr;
  std::uint64_t stamp = 0;
  const KeyFile* file = nullptr;
};

/// Walks several layers as one, in key order. Where layers share a key the earliest in the list
/// wins. Erased keys are shown, since they hide what lies beneath.
class LayerCursor {
 public:
  /// The layers and `range` must outlive it.
  LayerCursor(const std::vector<Layer>& layers, const KeyRange& range, Direction direction);

  bool valid() const { return current_ != nullptr; }
  std::string_view key() const { return current_->key; }
  const Version& version() const {
    return current_->version != nullptr ? *current_->version : read_version();
  }
  /// The record, if this key comes from a key file.
  std::optional<FiledKey> filed() const {
    return current_->layer.file != nullptr ? std::optional(current_->filed.record()) : std::nullopt;
  }
  void advance();

 private:
  struct Track {
    Layer layer;
    const MapNode* node = nullptr;
    KeyFile::Cursor filed = {};
    /// Empty at the end.
    std::string_view key = {};
    /// In a key file, it is read only when it is asked for.
    const Version* version = nullptr;
  };

  bool is_past_range(std::string_view key) const;
  void step(Track& track) const;
  /// Moves on from where the track is to a key that has a version at the layer's stamp.
  void settle(Track& track) const;
  void choose();
  const Version& read_version() const;

  const KeyRange& range_;
  const Direction direction_;
  std::vector<Track> tracks_;
  Track* current_ = nullptr;
  mutable Version read_;
  /// A caller that only copies records has no use for their rows.
  mutable bool reads_versions_ = false;
};

}  // namespace wakedb::detail
