#include "store/layer_cursor.h"

#include "os/prefetch.h"

namespace wakedb::detail {

LayerCursor::LayerCursor(const std::vector<Layer>& layers, const KeyRange& range,
                         Direction direction)
    : range_(range), direction_(direction) {
  const bool forward = direction == Direction::forward;
  for (const Layer& layer : layers) {
    Track track{layer};
    if (layer.file != nullptr) {
      track.filed = {*layer.file, forward ? range.low : range.high, direction};
    } else {
      track.node =
          forward ? layer.keys->first_at_or_after(range.low) : layer.keys->last_before(range.high);
    }
    settle(track);
    if (!track.key.empty()) tracks_.push_back(track);
  }
  choose();
}

void LayerCursor::advance() {
  const std::string_view passed = key();
  for (Track& track : tracks_) {
    if (&track == current_ || (!track.key.empty() && compare_keys(track.key, passed) == 0)) {
      step(track);
      settle(track);
    }
  }
  choose();
}

bool LayerCursor::is_past_range(std::string_view key) const {
  return direction_ == Direction::forward ? compare_keys(key, range_.high) >= 0
                                          : compare_keys(key, range_.low) < 0;
}

void LayerCursor::step(Track& track) const {
  if (track.layer.file != nullptr) {
    track.filed.step(direction_);
  } else {
    track.node = direction_ == Direction::forward
                     ? track.node->next()
                     : track.layer.keys->last_before(track.node->key());
  }
}

void LayerCursor::settle(Track& track) const {
  track.key = {};
  track.version = nullptr;
  if (track.filed.valid() && !is_past_range(track.filed.record().key())) {
    track.key = track.filed.record().key();
    if (reads_versions_) track.layer.file->expect(track.filed.record());
  }
  for (; track.node != nullptr && !is_past_range(track.node->key()); step(track)) {
    track.version = track.node->at(track.layer.stamp);
    if (track.version == nullptr) continue;
    track.key = track.node->key();
    // Both are far from here in memory, and other keys are likely to be shown before they are
    // needed.
    if (direction_ == Direction::forward) __builtin_prefetch(track.node->next());
    prefetch(track.version->entry.data);
    return;
  }
}

void LayerCursor::choose() {
  current_ = nullptr;
  for (Track& track : tracks_) {
    if (track.key.empty()) continue;
    const int order = current_ != nullptr ? compare_keys(track.key, key()) : 0;
    if (current_ == nullptr || (direction_ == Direction::forward ? order < 0 : order > 0)) {
      current_ = &track;
    }
  }
}

const Version& LayerCursor::read_version() const {
  read_ = current_->layer.file->version_of(current_->filed.record());
  current_->version = &read_;
  reads_versions_ = true;
  return read_;
}

}  // namespace wakedb::detail
