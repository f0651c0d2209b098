#include "store/layer_cursor.h"

#include "os/prefetch.h"

namespace wakedb::detail {

LayerCursor::LayerCursor(const std::vector<Layer>& layers, const KeyRange& range,
                         Direction direction)
    : range_(range), forward_(direction == Direction::forward) {
  for (const Layer& layer : layers) {
    Track track{
        layer,
        forward_ ? layer.keys->first_at_or_after(range.low) : layer.keys->last_before(range.high),
        nullptr};
    settle(track);
    if (track.node != nullptr) tracks_.push_back(track);
  }
  choose();
}

void LayerCursor::advance() {
  const std::string_view passed = key();
  for (Track& track : tracks_) {
    if (track.node != nullptr && (&track == current_ || track.node->key() == passed)) {
      track.node = step(track);
      settle(track);
    }
  }
  choose();
}

const MapNode* LayerCursor::step(const Track& track) const {
  return forward_ ? track.node->next() : track.layer.keys->last_before(track.node->key());
}

void LayerCursor::settle(Track& track) const {
  for (; track.node != nullptr; track.node = step(track)) {
    const std::string_view key = track.node->key();
    if (forward_ ? compare_keys(key, range_.high) >= 0 : compare_keys(key, range_.low) < 0) break;
    track.version = track.node->at(track.layer.stamp);
    if (track.version == nullptr) continue;
    // Both are far from here in memory, and other keys are likely to be shown before they are
    // needed.
    if (forward_) __builtin_prefetch(track.node->next());
    prefetch(track.version->entry.data);
    return;
  }
  track.node = nullptr;
}

void LayerCursor::choose() {
  current_ = nullptr;
  for (const Track& track : tracks_) {
    if (track.node == nullptr) continue;
    const int order = current_ != nullptr ? compare_keys(track.node->key(), key()) : 0;
    if (current_ == nullptr || (forward_ ? order < 0 : order > 0)) current_ = &track;
  }
}

}  // namespace wakedb::detail
