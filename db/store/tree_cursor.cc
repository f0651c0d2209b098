#include "store/tree_cursor.h"

#include "store/stored_entry.h"

namespace wakedb::detail {

void check_key(const Page& leaf, std::size_t index, std::uint64_t database_id) {
  const std::string_view key = leaf.key(index);
  if (!key_is_intact(key, leaf.value(index), database_id)) leaf.report(checksum_fault);
}

std::optional<std::string_view> search_tree(const Pages& pages, std::string_view key,
                                            std::uint64_t database_id) {
  const Tree& tree = pages.meta().main;
  if (tree.depth == 0) return std::nullopt;
  std::uint64_t number = tree.root;
  for (unsigned height = tree.depth - 1U; height > 0; --height) {
    const Page branch = pages.page(number, height);
    number = branch.child(branch.child_for(key));
    // The two lowest levels are too large for the processor's cache. Fetching such a page whole is
    // quicker than waiting for its header, and then for each key that the search compares.
    if (height <= 2) prefetch(pages.unchecked(number));
  }
  const Page leaf = pages.page(number, 0);
  const std::size_t index = leaf.lower_bound(key);
  if (index < leaf.size() && compare_keys(leaf.key(index), key) == 0) {
    const std::string_view value = leaf.value(index);
    prefetch(value);
    return value;
  }

  // A damaged key is not found, and misleads the search for others; but such a search ends beside
  // it.
  if (index > 0 && index < leaf.size()) {
    leaf.check_around(index - 1);
    leaf.check_around(index);
    check_key(leaf, index - 1, database_id);
    check_key(leaf, index, database_id);
  } else {
    TreeCursor cursor(pages, database_id);
    cursor.seek(key, Direction::forward);
    if (cursor.valid()) cursor.check_key();
  }
  return std::nullopt;
}

TreeCursor::TreeCursor(const Pages& pages, std::uint64_t database_id)
    : pages_(&pages), database_id_(database_id), path_(pages.meta().main.depth) {}

void TreeCursor::descend_to(std::string_view key) {
  leaf_layout_is_checked_ = false;
  checked_levels_ = 0;
  has_changed_leaf_ = false;
  std::uint64_t number = pages_->meta().main.root;
  for (auto height = static_cast<unsigned>(path_.size() - 1); height > 0; --height) {
    Level& level = path_[height];
    level.page = pages_->page(number, height);
    level.index = level.page.child_for(key);
    number = level.page.child(level.index);
  }
  path_.front().page = pages_->page(number, 0);
  path_.front().index = leaf().lower_bound(key);
}

void TreeCursor::seek(std::string_view key, Direction direction) {
  descend_to(key);
  const bool forward = direction == Direction::forward;
  if (forward && valid() && compare_keys(this->key(), key) == 0) {
    check_place_in_leaf();
    return;
  }
  // It starts from the entry on the other side, which may be a wanted one with a damaged key.
  if (!forward) --path_.front().index;
  step(forward ? Direction::backward : Direction::forward);
  if (valid()) check_key();
  step(direction);
}

Bounds TreeCursor::bounds_at(unsigned height) const {
  Bounds bounds;
  for (std::size_t above = height + 1;
       above < path_.size() && (bounds.low.empty() || bounds.high.empty()); ++above) {
    const Bounds wider = path_[above].page.bounds_of_child(path_[above].index, {});
    if (bounds.low.empty()) bounds.low = wider.low;
    if (bounds.high.empty()) bounds.high = wider.high;
  }
  return bounds;
}

void TreeCursor::check_place_in_leaf() {
  leaf().check_around(index());
  leaf_layout_is_checked_ = index() == 0 || index() + 1 == leaf().size();
}

void TreeCursor::check_level(unsigned height) const {
  const Level& level = path_[height];
  if (height > 0) {
    level.page.check_around(level.index);
  } else if (!leaf_layout_is_checked_) {
    level.page.check_layout();
  }
  level.page.check_within(bounds_at(height));
}

bool TreeCursor::step_across(unsigned height, Direction direction) {
  const bool forward = direction == Direction::forward;
  const auto is_at_end = [forward](const Level& level) {
    return level.index == (forward ? level.page.size() - 1 : 0);
  };
  const auto move = [forward](std::size_t index) { return forward ? index + 1 : index - 1; };
  for (unsigned above = 0; above < path_.size(); ++above) {
    if (above == checked_levels_) {
      check_level(above);
      ++checked_levels_;
    }
    Level& level = path_[above];
    if (above <= height || is_at_end(level)) continue;
    level.index = move(level.index);
    level.page.check_around(level.index);
    // A page's entries lie in no order, so the processor cannot foresee which is next.
    if (!has_changed_leaf_) prefetch(pages_->unchecked(level.page.child(level.index)));
    descend_along_edge(above, direction);
    // A scan that has gone through a whole leaf will most likely want the one after the next too.
    if (has_changed_leaf_ && !is_at_end(level)) {
      expected_ = pages_->unchecked(level.page.child(move(level.index)));
      expected_bytes_per_step_ = (expected_.size() / leaf().size() / 64 + 1) * 64;
      fetch_ahead();
    }
    has_changed_leaf_ = true;
    return true;
  }
  return false;
}

void TreeCursor::descend_to_first(unsigned height) {
  path_[height].index = 0;
  descend_along_edge(height, Direction::forward);
}

void TreeCursor::descend_along_edge(unsigned height, Direction direction) {
  leaf_layout_is_checked_ = false;
  for (; height > 0; --height) {
    const Level& parent = path_[height];
    Level& level = path_[height - 1];
    level.page = pages_->page(parent.page.child(parent.index), height - 1);
    level.index = direction == Direction::forward ? 0 : level.page.size() - 1;
    check_level(height - 1);
  }
  leaf_layout_is_checked_ = true;
}

}  // namespace wakedb::detail
