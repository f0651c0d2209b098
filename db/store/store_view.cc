#include "store/store_view.h"

#include "os/bytes.h"
#include "os/prefetch.h"

namespace wakedb::detail {
namespace {

/// The key's version in the layers that are in memory, or null.
const Version* find_above(const StoreView& view, std::string_view key, std::uint64_t key_hash) {
  const auto* version =
      view.pending ? view.pending->find(key, key_hash, view.pending_stamp) : nullptr;
  for (const auto& generation : view.overlay->generations) {
    if (version != nullptr) break;
    version = generation->map.find(key, key_hash, view.place);
  }
  return version;
}

std::optional<Entry> entry_of(const Version& version) {
  if (version.erased) return std::nullopt;
  prefetch(version.entry.data);
  return version.entry;
}

std::optional<Version> find_filed(const KeyFiles& files, std::string_view key,
                                  std::uint64_t key_hash) {
  for (const auto& file : files) file->filter().expect(key_hash);
  for (const auto& file : files) {
    if (!file->filter().may_have(key_hash)) continue;
    if (const auto version = file->find(key)) return version;
  }
  return std::nullopt;
}

template <typename FindFolded>
std::optional<Entry> find_in(const StoreView& view, std::string_view key, std::uint64_t key_hash,
                             const FindFolded& find_folded) {
  if (const Version* version = find_above(view, key, key_hash)) return entry_of(*version);
  if (const KeyFiles& files = view.overlay->files; !files.empty()) {
    if (const auto version = find_filed(files, key, key_hash)) return entry_of(*version);
  }
  return find_folded();
}

std::vector<Layer> all_layers(const StoreView& view) {
  std::vector<Layer> layers = layers_of(*view.overlay, view.place);
  if (view.pending) layers.insert(layers.begin(), {&view.pending->in_order(), view.pending_stamp});
  return layers;
}

}  // namespace

std::vector<Layer> layers_of(const Overlay& overlay, Place place) {
  std::vector<Layer> layers;
  layers.reserve(overlay.generations.size() + overlay.files.size() + 1);
  for (const auto& generation : overlay.generations) {
    if (generation->begin < place) layers.push_back({&generation->map.in_order(), place});
  }
  for (const auto& file : overlay.files) layers.push_back({.file = file.get()});
  return layers;
}

std::optional<Entry> StoreView::find(std::string_view key) const {
  return find_in(*this, key, hash(key), [&] { return checkpoint->find(key); });
}

std::optional<Entry> StoreView::find_again(std::string_view key) const {
  const std::uint64_t key_hash = hash(key);
  checkpoint->expect_again(key_hash);
  return find_in(*this, key, key_hash, [&] { return checkpoint->find_again(key, key_hash); });
}

std::optional<Entry> StoreView::find_unfolded(std::string_view key) const {
  return find_in(*this, key, hash(key), [] { return std::optional<Entry>(); });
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
  if (failure_) std::rethrow_exception(failure_);
  try {
    if (from_layers_) {
      layers_.advance();
      // The entry below was checked some steps ago, and may be shown next.
      view_.checkpoint->pages().check_not_cut();
    } else {
      below_.advance();
    }
    settle();
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

void StoreCursor::settle() {
  from_layers_ = false;
  for (; layers_.valid(); layers_.advance()) {
    if (below_.valid()) {
      const PageReading reading(view_.checkpoint->pages());
      const int order = compare_keys(below_.key(), layers_.key());
      reading.confirm();
      if (forward_ ? order < 0 : order > 0) return;
      if (order == 0) below_.advance();
    }
    from_layers_ = !layers_.version().erased;
    if (from_layers_) return;
  }
}

}  // namespace wakedb::detail
