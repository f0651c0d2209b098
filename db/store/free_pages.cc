#include "store/free_pages.h"

#include <algorithm>
#include <vector>

#include "os/bytes.h"

namespace wakedb::detail {
namespace {

std::vector<std::uint64_t> pages_in_record(const Page& leaf, std::size_t index) {
  const std::string_view value = leaf.value(index);
  const auto count = from_bytes<std::uint64_t>(value);
  if (leaf.key(index).size() != 8 || value.size() % 8 != 0 || count >= value.size() / 8) {
    leaf.report("a list of free pages has the wrong length");
  }
  std::vector<std::uint64_t> pages(count);
  value.copy(reinterpret_cast<char*>(pages.data()), 8 * count, 8);
  return pages;
}

/// Empty if that cannot be read.
std::vector<std::uint64_t> freed_by_last_commit(const Pages& version) {
  const Tree& tree = version.meta().free;
  std::vector<std::uint64_t> freed;
  if (tree.depth == 0 || tree.depth >= Tree::max_depth) return freed;
  finds_no_damage([&] {
    Page page = version.page(tree.root, tree.depth - 1U);
    for (unsigned height = tree.depth - 1U; height > 0; --height) {
      page = version.page(page.child(page.size() - 1), height - 1);
    }
    freed = pages_in_record(page, page.size() - 1);
  });
  return freed;
}

}  // namespace

PageSet read_free_pages(const Pages& version) {
  const MetaPage& meta = version.meta();
  PageSet claimed(version.count());
  // Each commit adds a record, and the oldest are used up first, so the ids have no gaps. Under too
  // low an id, pages would be reused while a snapshot still reads them.
  std::uint64_t next_id = meta.transaction + 1 - meta.free.entries;
  version.walk(meta.free, KeyKind::number, claimed,
               [&](std::uint64_t number, const Bounds& bounds) {
                 const Page leaf = version.page(number, 0);
                 leaf.check_whole(bounds, KeyKind::number);
                 for (std::size_t index = 0; index < leaf.size(); ++index) {
                   if (from_bytes<std::uint64_t>(leaf.key(index)) != next_id++) {
                     leaf.report("a list of free pages is out of turn");
                   }
                   version.claim(leaf.overflow(index), claimed);
                   std::uint64_t previous = UINT64_MAX;
                   for (const std::uint64_t page : pages_in_record(leaf, index)) {
                     // LMDB finds runs of pages by their order.
                     if (page >= previous) leaf.report("a list of free pages is out of order");
                     version.claim({page, 1}, claimed);
                     previous = page;
                   }
                 }
               });
  if (next_id != meta.transaction + 1) version.report_meta("a list of free pages is missing");
  return claimed;
}

bool replaced(const Pages& version, const Pages& other) {
  const std::vector<std::uint64_t> freed = freed_by_last_commit(version);
  const auto was_freed = [&](const Tree& tree) { return std::ranges::count(freed, tree.root) > 0; };
  const MetaPage& before = other.meta();
  if (!was_freed(before.main) || (before.free.depth > 0 && !was_freed(before.free))) return false;
  // A meta page whose write stopped half way has a new list of free pages, beside the entries that
  // the other commit replaced.
  return std::ranges::count(freed_by_last_commit(other), version.meta().main.root) == 0;
}

bool has_trace_of_commit(const Pages& file, std::uint64_t id) {
  bool found = false;
  for (std::uint64_t number = 0; number < file.count() && !found; ++number) {
    if (!file.is(PageKind::leaf, number)) continue;
    finds_no_damage([&] {
      const Page leaf = file.page(number, 0);
      found = leaf.key(leaf.size() - 1) == bytes_of(id);
    });
  }
  return found;
}

}  // namespace wakedb::detail
