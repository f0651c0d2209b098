#include "store/store_view.h"

namespace wakedb::detail {
namespace {

std::vector<Layer> all_layers(const StoreView& view) {
  std::vector<Layer> layers = layers_of(*view.overlay, view.place);
  if (view.pending) layers.insert(layers.begin(), {&view.pending->in_order(), view.pending_stamp});
  return layers;
}

}  // namespace

std::vector<Layer> layers_of(const Overlay& overlay, Place place) {
  std::vector<Layer> layers;
  layers.reserve(overlay.generations.size() + 1);
  for (const auto& generation : overlay.generations) {
    if (generation->begin < place) layers.push_back({&generation->map.in_order(), place});
  }
  return layers;
}

std::optional<Entry> StoreView::find(std::string_view key) const {
  const std::uint64_t key_hash = hash(key);
  const auto* version = pending ? pending->find(key, key_hash, pending_stamp) : nullptr;
  for (const auto& generation : overlay->generations) {
    if (version != nullptr) break;
    version = generation->map.find(key, key_hash, place);
  }
  if (version == nullptr) return checkpoint->find(key);
  if (version->erased) return std::nullopt;
  return version->entry;
}

Head StoreView::head() const {
  return place == checkpoint->head().end ? checkpoint->head()
                                         : from_bytes<Head>(find(Head::key)->data);
}

StoreCursor::StoreCursor(StoreView view, KeyRange range, Direction direction)
    : view_(std::move(view)),
      range_(std::move(range)),
      forward_(direction == Direction::forward),
      layers_(all_layers(view_), range_, direction),
      below_(*view_.checkpoint, range_, direction) {
  settle();
}

void StoreCursor::advance() {
  if (from_layers_) {
    layers_.advance();
  } else {
    below_.advance();
  }
  settle();
}

void StoreCursor::settle() {
  from_layers_ = false;
  for (; layers_.valid(); layers_.advance()) {
    if (below_.valid()) {
      const int order = compare_keys(below_.key(), layers_.key());
      if (forward_ ? order < 0 : order > 0) return;
      if (order == 0) below_.advance();
    }
    from_layers_ = !layers_.version().erased;
    if (from_layers_) return;
  }
}

}  // namespace wakedb::detail
