#include "store/pages.h"

#include <fmt/format.h>

#include <algorithm>

#include "os/bytes.h"
#include "store/checkpoint.h"

namespace wakedb::detail {
namespace {

constexpr std::uint16_t value_is_in_overflow = 1;

std::string cut_fault(const std::string& path) {
  return path + " is damaged: it was cut short while in use, or the disk cannot read it";
}

bool sorts_before(std::string_view left, std::string_view right, KeyKind keys) {
  return keys == KeyKind::bytes
             ? compare_keys(left, right) < 0
             : from_bytes<std::uint64_t>(left) < from_bytes<std::uint64_t>(right);
}

}  // namespace

void report_damaged_page(const std::string& path, std::uint64_t page, std::string_view fault) {
  report_damaged_tables(fmt::format("{} is damaged at page {}: {}", path, page, fault));
}

MappingWatch::Ending ending_for_cut_tables(const std::string& path) {
  return MappingWatch::Ending::damaged(with_tables_remedy(cut_fault(path)));
}

std::uint64_t PageSet::fingerprint() const {
  return hash({reinterpret_cast<const char*>(words_.data()), words_.size() * 8});
}

std::size_t Page::lower_bound(std::string_view wanted) const {
  std::size_t low = 0;
  for (std::size_t high = size(); low < high;) {
    const std::size_t middle = (low + high) / 2;
    const int order = compare_keys(key(middle), wanted);
    if (order == 0) return middle;
    if (order < 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

std::size_t Page::child_for(std::string_view wanted) const {
  std::size_t low = 1;
  for (std::size_t high = size(); low < high;) {
    const std::size_t middle = (low + high) / 2;
    if (compare_keys(key(middle), wanted) <= 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low - 1;
}

PageRun Page::needed_overflow(std::size_t index) const {
  const Node found = node(index);
  if (found.header.flags == 0) return {};
  if (found.header.flags != value_is_in_overflow) report("a stored value has unknown flags");
  return {from_bytes<std::uint64_t>(after_key(found, sizeof(std::uint64_t))),
          (sizeof(PageHeader) + found.header.value_bytes + bytes_ - 1) / bytes_};
}

PageRun Page::overflow(std::size_t index) const {
  const auto [first, needed] = needed_overflow(index);
  if (needed == 0) return {};
  const PageHeader header = pages_->enter(first, PageKind::overflow);
  const std::uint64_t count = header.gap_start | std::uint64_t{header.gap_end} << 16U;
  if (count < needed || count > pages_->count() - first) {
    pages_->report(first, "a value does not fit its pages");
  }
  return {first, count};
}

std::string_view Page::overflow_value(std::size_t index) const {
  return {pages_->start() + overflow(index).first * bytes_ + sizeof(PageHeader),
          node(index).header.value_bytes};
}

// The nodes fill the page from the gap to its end, so each ends where another starts, and the sum
// of their ends less their starts is known. A wrong count or size changes that sum. An offset that
// leads to another node of the same size does not, but it changes the same sum over the squares.
void Page::check_layout() const {
  const bool is_leaf = header_.kind == PageKind::leaf;
  std::uint64_t sum = 0;
  std::uint64_t squares = 0;
  unsigned flags = 0;
  for (std::size_t index = 0, count = size(); index < count; ++index) {
    const std::uint64_t start = offset_of(index);
    if (start + sizeof(NodeHeader) > bytes_) report("a stored value lies outside it");
    NodeHeader header{};
    std::memcpy(&header, start_ + start, sizeof header);
    std::uint64_t size = sizeof header + header.key_bytes;
    if (is_leaf) size += header.flags != 0 ? sizeof(std::uint64_t) : header.value_bytes;
    flags |= header.flags;
    sum += size;
    squares += size * (2 * start + size);
  }
  if (is_leaf && flags > value_is_in_overflow) report("a stored value has unknown flags");
  if (sum != node_bytes() || squares != node_bytes() * (bytes_ + header_.gap_end)) {
    report("its stored values do not fill their space");
  }
}

// An offset that leads to another node puts a key out of order. Only the count can show that a node
// is really the last.
void Page::check_around(std::size_t index) const {
  if (index <= first_key() || index + 1 == size()) {
    check_layout();
    return;
  }
  const std::string_view own = key(index);
  if (compare_keys(key(index - 1), own) >= 0 || compare_keys(own, key(index + 1)) >= 0) {
    report("its keys are out of order");
  }
}

void Page::check_within(const Bounds& bounds, KeyKind keys) const {
  // Only in the list of free pages can a branch have a single child.
  if (size() == first_key()) {
    if (keys == KeyKind::bytes) report("its header is wrong");
    return;
  }
  if ((!bounds.low.empty() && sorts_before(key(first_key()), bounds.low, keys)) ||
      (!bounds.high.empty() && !sorts_before(key(size() - 1), bounds.high, keys))) {
    report("its keys are out of order");
  }
}

void Page::check_whole(const Bounds& bounds, KeyKind keys) const {
  check_layout();
  check_within(bounds, keys);
  for (std::size_t index = first_key() + 1; index < size(); ++index) {
    if (!sorts_before(key(index - 1), key(index), keys)) report("its keys are out of order");
  }
}

void Page::report(std::string_view fault) const { pages_->report(number(), fault); }

Pages::Pages(std::string path, Mapping content, std::uint64_t file_bytes, const MetaPage& meta,
             std::shared_ptr<const MappingWatch> watch)
    : path_(std::move(path)),
      content_(std::move(content)),
      watch_(std::move(watch)),
      meta_(meta),
      count_(std::min(meta.last_page + 1, file_bytes / page_bytes())) {}

void Pages::exclude(PageSet pages) {
  excluded_ = std::move(pages);
  // A free page may be a hole, and on a full tmpfs even reading a hole is a fault.
  std::uint64_t last = count_ - 1;
  while (last > 1 && !is_usable(last) && last != meta_.free.root) --last;
  const std::string_view page = unchecked(last);
  const std::size_t offset = page.find_last_not_of('\0');
  last_byte_ = page.data() + (offset == std::string_view::npos ? 0 : offset);
  last_value_ = offset == std::string_view::npos ? '\0' : page[offset];
}

void Pages::check_not_cut() const {
  const PageReading reading(*this);
  if (*last_byte_ == 0 && last_value_ != 0) report_cut();
  reading.confirm();
}

void Pages::report_cut() const { report_damaged_tables(cut_fault(path_)); }

PageHeader Pages::header_of(std::uint64_t number) const {
  PageHeader header{};
  std::memcpy(&header, start() + number * page_bytes(), sizeof header);
  return header;
}

bool Pages::is(PageKind kind, std::uint64_t number) const {
  if (!is_usable(number)) return false;
  const PageHeader header = header_of(number);
  return header.number == number && header.kind == kind;
}

PageHeader Pages::enter(std::uint64_t number, PageKind kind) const {
  if (!is_usable(number))
    report(number, "another page leads to it, but it is free or out of range");
  const PageHeader header = header_of(number);
  if (header.number != number || header.kind != kind) report(number, "its header is wrong");
  return header;
}

Page Pages::page(std::uint64_t number, unsigned height) const {
  Page page;
  page.header_ = enter(number, height == 0 ? PageKind::leaf : PageKind::branch);
  page.pages_ = this;
  page.start_ = start() + number * page_bytes();
  page.bytes_ = page_bytes();
  const PageHeader& header = page.header_;
  if (header.gap_start <= sizeof header || header.gap_start % 2 != 0 ||
      header.gap_start > header.gap_end || header.gap_end > page_bytes()) {
    report(number, "its header is wrong");
  }
  return page;
}

void Pages::claim(PageRun run, PageSet& claimed) const {
  for (std::uint64_t i = 0; i < run.count; ++i) {
    const std::uint64_t page = run.first + i;
    if (!is_usable(page) || claimed.contains(page)) {
      report(page, "it has two uses, or is out of range");
    }
    claimed.insert(page);
  }
}

void Pages::walk(const Tree& tree, KeyKind keys, PageSet& claimed, const LeafVisitor& visit) const {
  if ((tree.root == Tree::no_root) != (tree.depth == 0) || tree.depth >= Tree::max_depth) {
    report_meta("its count of the levels of pages is wrong");
  }
  const auto descend = [&](const auto& self, std::uint64_t number, unsigned height,
                           const Bounds& bounds) -> void {
    claim({number, 1}, claimed);
    if (height == 0) {
      visit(number, bounds);
      return;
    }
    const Page branch = page(number, height);
    branch.check_whole(bounds, keys);
    for (std::size_t index = 0; index < branch.size(); ++index) {
      self(self, branch.child(index), height - 1, branch.bounds_of_child(index, bounds));
    }
  };
  if (tree.depth > 0) descend(descend, tree.root, tree.depth - 1U, {});
}

}  // namespace wakedb::detail
