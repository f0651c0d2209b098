#include "store/write_guard.h"

#include <vector>

namespace wakedb::detail {
namespace {

void check_every_overflow_run(const Pages& version) {
  PageSet claimed(version.count());
  version.walk(version.meta().main, KeyKind::bytes, claimed,
               [&](std::uint64_t number, const Bounds&) {
                 const Page leaf = version.page(number, 0);
                 leaf.check_layout();
                 for (std::size_t index = 0; index < leaf.size(); ++index) {
                   version.claim(leaf.overflow(index), claimed);
                 }
               });
}

}  // namespace

void check_free_pages_are_unused(const Pages& version) {
  const Tree& tree = version.meta().main;
  PageSet claimed(version.count());
  std::uint64_t overflow_pages = 0;
  const auto claim_overflow = [&](std::uint64_t number) {
    const std::uint64_t before = overflow_pages;
    if (before == tree.overflow_pages) return false;
    const Page leaf = version.page(number, 0);
    leaf.check_layout();
    for (std::size_t index = 0; index < leaf.size(); ++index) {
      const PageRun run = leaf.needed_overflow(index);
      version.claim(run, claimed);
      overflow_pages += run.count;
    }
    return overflow_pages > before;
  };

  // Large values mostly lie together. So the leaves of a space are read for as long as they have
  // some, and a table of small rows is read only if any are still missing at the end.
  std::vector<std::uint64_t> put_off;
  bool expect_overflow = true;
  version.walk(tree, KeyKind::bytes, claimed, [&](std::uint64_t leaf, const Bounds& bounds) {
    const bool spans_spaces =
        bounds.low.substr(0, sizeof(Space)) != bounds.high.substr(0, sizeof(Space));
    if (expect_overflow || spans_spaces) {
      expect_overflow = claim_overflow(leaf) || spans_spaces;
    } else {
      put_off.push_back(leaf);
    }
  });
  for (const std::uint64_t leaf : put_off) claim_overflow(leaf);
  if (overflow_pages != tree.overflow_pages) check_every_overflow_run(version);
}

WriteGuard::WriteGuard(const Pages& version, std::uint64_t database_id)
    : version_(version),
      database_id_(database_id),
      cursor_(version, database_id),
      checked_(version.count()),
      changed_(version.count()),
      surrounded_(version.count()),
      margin_(version.count()) {}

void WriteGuard::before_get(std::string_view key) {
  const PageReading reading(version_);
  check_search(key);
  // LMDB reads through a mapping of its own, also pages that were checked long ago.
  version_.check_not_cut();
}

void WriteGuard::check_search(std::string_view key) {
  if (cursor_.path().empty()) return;
  if (gap_ && compare_keys(gap_->low, key) < 0 &&
      (gap_->high.empty() || compare_keys(key, gap_->high) < 0)) {
    return;
  }
  gap_.reset();
  cursor_.descend_to(key);
  check_path(cursor_);
  const Page& leaf = cursor_.leaf();
  const std::size_t index = cursor_.index();
  if (cursor_.valid()) {
    cursor_.check_key();
    if (compare_keys(cursor_.key(), key) == 0) {
      check_value(leaf, index);
      return;
    }
  }
  if (index > 0 && cursor_.valid()) {
    check_key(leaf, index - 1, database_id_);
    gap_ = {leaf.key(index - 1), leaf.key(index)};
    return;
  }
  // At the edge of a leaf, a damaged key in a branch may have led here from the next.
  search_tree(version_, key, database_id_);
  const Bounds bounds = cursor_.bounds_at(0);
  gap_ = index == 0 ? Bounds{bounds.low, leaf.key(0)} : Bounds{leaf.key(index - 1), bounds.high};
}

void WriteGuard::before_change(std::string_view key, bool erases) {
  if (cursor_.path().empty()) return;
  const PageReading reading(version_);
  check_search(key);
  const std::uint64_t leaf = cursor_.leaf().number();
  changed_.insert(leaf);
  // A put may shrink a leaf whose size the surroundings of another have counted on.
  if ((erases || margin_.contains(leaf)) && !surrounded_.contains(leaf)) {
    check_surroundings();
    surrounded_.insert(leaf);
  }
  version_.check_not_cut();
}

void WriteGuard::check_path(const TreeCursor& cursor) {
  for (auto height = static_cast<unsigned>(cursor.path().size()); height-- > 0;) {
    const Page& page = cursor.path()[height].page;
    // A damaged number can lead to a page that was checked in its true place.
    if (checked_.contains(page.number())) {
      page.check_within(cursor.bounds_at(height));
      continue;
    }
    page.check_whole(cursor.bounds_at(height));
    // LMDB would copy the number of a free page, and then put that page to another use.
    for (std::size_t index = 0; height > 0 && index < page.size(); ++index) {
      if (!version_.is_usable(page.child(index))) {
        page.report("it leads to a page that is free or out of range");
      }
    }
    checked_.insert(page.number());
  }
}

// LMDB frees as many pages as an overflow run says that it has. That is more than its value needs
// only after damage, or if the value shrank in the transaction that first put it.
void WriteGuard::check_value(const Page& leaf, std::size_t index) {
  if (checked_all_overflow_ || leaf.overflow(index).count == leaf.needed_overflow(index).count) {
    return;
  }
  check_every_overflow_run(version_);
  checked_all_overflow_ = true;
}

// When an erase leaves a page less than a quarter full, LMDB takes entries from the next page, or
// merges the two. After that, further pages are next. But a page that has taken in a quarter of a
// page of entries which nobody changes is full enough, so LMDB never gets past those.
void WriteGuard::check_surroundings() {
  check_cousins(cursor_);
  for (const Direction direction : {Direction::backward, Direction::forward}) {
    TreeCursor cursor = cursor_;
    std::uint64_t unchanged_bytes = 0;
    while (unchanged_bytes < version_.page_bytes() / 3 && cursor.step_across(0, direction)) {
      const Page& leaf = cursor.leaf();
      if (surrounded_.contains(leaf.number())) break;
      check_path(cursor);
      check_cousins(cursor);
      margin_.insert(leaf.number());
      if (!changed_.contains(leaf.number())) unchanged_bytes += leaf.node_bytes();
    }
  }
}

// Branches are evened out likewise, for which LMDB reads the first key under each.
void WriteGuard::check_cousins(const TreeCursor& cursor) {
  for (unsigned height = 1; height + 1 < cursor.path().size(); ++height) {
    const std::uint64_t branch = cursor.path()[height].page.number();
    if (surrounded_.contains(branch)) continue;
    TreeCursor own = cursor;
    own.descend_to_first(height);
    check_path(own);
    for (const Direction direction : {Direction::backward, Direction::forward}) {
      TreeCursor cousin = cursor;
      if (!cousin.step_across(height, direction)) continue;
      check_path(cousin);
      cousin.descend_to_first(height);
      check_path(cousin);
    }
    surrounded_.insert(branch);
  }
}

}  // namespace wakedb::detail
