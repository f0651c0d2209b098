#include "store/tree_cursor.h"

#include "os/prefetch.h"
#include "store/stored_entry.h"

namespace wakedb::detail {

void check_key(const Page& leaf, std::size_t index, std::uint64_t database_id) {
  const std::string_view key = leaf.key(index);
  if (!key_is_intact(key, leaf.value(index), database_id)) leaf.report(checksum_fault(key));
}

std::optional<std::string_view> search_tree(const Pages& pages, std::string_view key,
                                            std::uint64_t database_id) {
  const Tree& tree = pages.meta().main;
  if (tree.depth == 0) return std::nullopt;
  std::uint64_t number = tree.root;
  for (unsigned height = tree.depth - 1U; height > 0; --height) {
    const Page branch = pages.page(number, height);
    number = branch.child(branch.child_for(key));
  }
  const Page leaf = pages.page(number, 0);
  const std::size_t index = leaf.lower_bound(key);
  if (index < leaf.size() && compare_keys(leaf.key(index), key) == 0) return leaf.value(index);

  // A damaged key is not found, and misleads the search for others; but such a search ends beside
  // it.
  if (index > 0 && index < leaf.size()) {
    leaf.check_layout();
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
  path_is_checked_ = false;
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
  leaf().check_layout();
  const bool forward = direction == Direction::forward;
  if (forward && valid() && compare_keys(this->key(), key) == 0) return;
  // It starts from the entry on the other side, which may be a wanted one with a damaged key.
  if (!forward) --path_.front().index;
  step(forward ? Direction::backward : Direction::forward);
  if (valid()) check_key();
  step(direction);
}

Bounds TreeCursor::bounds_at(unsigned height) const {
  Bounds bounds;
  for (std::size_t above = path_.size() - 1; above > height; --above) {
    bounds = path_[above].page.bounds_of_child(path_[above].index, bounds);
  }
  return bounds;
}

void TreeCursor::check_level(unsigned height) const {
  path_[height].page.check_layout();
  path_[height].page.check_within(bounds_at(height));
}

bool TreeCursor::step_across(unsigned height, Direction direction) {
  if (!path_is_checked_) {
    for (unsigned level = 0; level < path_.size(); ++level) check_level(level);
    path_is_checked_ = true;
  }
  const bool forward = direction == Direction::forward;
  for (unsigned above = height + 1; above < path_.size(); ++above) {
    Level& level = path_[above];
    if (level.index == (forward ? level.page.size() - 1 : 0)) continue;
    level.index = forward ? level.index + 1 : level.index - 1;
    descend_along_edge(above, direction);
    return true;
  }
  return false;
}

void TreeCursor::descend_to_first(unsigned height) {
  path_[height].index = 0;
  descend_along_edge(height, Direction::forward);
}

void TreeCursor::descend_along_edge(unsigned height, Direction direction) {
  for (; height > 0; --height) {
    const Level& parent = path_[height];
    Level& level = path_[height - 1];
    level.page = pages_->page(parent.page.child(parent.index), height - 1);
    // A page's entries lie in no order, so the processor cannot foresee which is next.
    prefetch(level.page.bytes());
    level.index = direction == Direction::forward ? 0 : level.page.size() - 1;
    check_level(height - 1);
  }
}

}  // namespace wakedb::detail
