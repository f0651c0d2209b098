#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "os/prefetch.h"
#include "store/keys.h"
#include "store/pages.h"

// Reads the tree of entries, with keys and values as LMDB stores them.
//
// An entry that is found vouches for itself: it has a checksum, and no page on the way to it was
// free. That no other entry lies between two takes more. Both their keys must be intact, and both
// must be in their true places in their leaf. If they are in two leaves, so must the nodes that
// lead to those from the branches above. Nothing is remembered from one search to the next, so
// damage is caught whenever it comes.
namespace wakedb::detail {

/// Throws ErrorCode::damaged unless this entry's key is the one that it was stored under.
void check_key(const Page& leaf, std::size_t index, std::uint64_t database_id);

/// The value under a key, whose checksum the caller checks. If empty, there certainly is none.
std::optional<std::string_view> search_tree(const Pages& pages, std::string_view key,
                                            std::uint64_t database_id);

/// A place in a tree that is not empty. It skips no entry, provided that the caller checks the
/// checksum or the key of each one that it comes to.
class TreeCursor {
 public:
  TreeCursor(const Pages& pages, std::uint64_t database_id);

  /// Goes to the first entry at or after `key`, or backward to the last one before it.
  void seek(std::string_view key, Direction direction);
  void step(Direction direction) {
    if (!expected_.empty()) fetch_ahead();
    Level& level = path_.front();
    level.index += direction == Direction::forward ? 1 : SIZE_MAX;
    if (!valid()) {
      step_across(0, direction);
    } else if (!leaf_layout_is_checked_) {
      check_place_in_leaf();
    }
  }

  bool valid() const { return index() < leaf().size(); }
  const Page& leaf() const { return path_.front().page; }
  std::size_t index() const { return path_.front().index; }
  std::string_view key() const { return leaf().key(index()); }
  std::string_view value() const { return leaf().value(index()); }
  void check_key() const { detail::check_key(leaf(), index(), database_id_); }

  struct Level {
    Page page;
    std::size_t index = 0;
  };
  /// From the leaf to the root, so that a page's position is its height.
  const std::vector<Level>& path() const { return path_; }
  Bounds bounds_at(unsigned height) const;
  /// Goes where LMDB would put `key`, which may be past the end of a leaf. Checks only headers.
  void descend_to(std::string_view key);
  /// Goes to the nearest entry under the next page at this height. False if there is none.
  bool step_across(unsigned height, Direction direction);
  /// Goes to the first entry under the page at this height.
  void descend_to_first(unsigned height);

 private:
  /// Asks for a share of the next leaf. The processor drops most requests for a whole one at once.
  void fetch_ahead() {
    const std::string_view share = expected_.substr(0, expected_bytes_per_step_);
    prefetch(share);
    expected_.remove_prefix(share.size());
  }
  void check_place_in_leaf();
  void check_level(unsigned height) const;
  void descend_along_edge(unsigned height, Direction direction);

  const Pages* pages_;
  std::uint64_t database_id_;
  std::vector<Level> path_;
  bool leaf_layout_is_checked_ = false;
  /// How many levels, from the leaf up, are known to be in their true places.
  unsigned checked_levels_ = 0;
  bool has_changed_leaf_ = false;
  std::string_view expected_;
  std::size_t expected_bytes_per_step_ = 0;
};

}  // namespace wakedb::detail
