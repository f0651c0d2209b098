#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "os/file_system.h"
#include "os/mapping_watch.h"
#include "store/keys.h"

// Version 1 of LMDB's file format, as it is on 64-bit machines. The file is an array of pages. The
// first two are meta pages, which commits overwrite in turn. Each describes one version: a B-tree
// of entries, and a B-tree that lists the free pages. A value too large for its leaf lies in a run
// of overflow pages. Nothing here trusts the file: a fault throws ErrorCode::damaged.
namespace wakedb::detail {

static_assert(sizeof(std::size_t) == 8);

inline constexpr std::uint32_t min_page_bytes = 512;
inline constexpr std::uint32_t max_page_bytes = 32768;

enum class PageKind : std::uint16_t { branch = 1, leaf = 2, overflow = 4, meta = 8 };

struct PageHeader {
  std::uint64_t number;
  std::uint16_t unused;
  PageKind kind;
  /// The gap between the nodes' offsets and the nodes. An overflow page has its count here instead.
  std::uint16_t gap_start;
  std::uint16_t gap_end;
};

struct Tree {
  static constexpr std::uint64_t no_root = UINT64_MAX;
  static constexpr unsigned max_depth = 32;

  /// Only in the tree of free pages.
  std::uint32_t page_bytes;
  std::uint16_t flags;
  std::uint16_t depth;
  std::uint64_t branch_pages;
  std::uint64_t leaf_pages;
  std::uint64_t overflow_pages;
  std::uint64_t entries;
  std::uint64_t root;
};

struct MetaPage {
  static constexpr std::uint32_t lmdb_magic = 0xbeefc0de;

  PageHeader header;
  std::uint32_t magic;
  std::uint32_t version;
  std::array<std::uint64_t, 2> mapping;
  Tree free;
  Tree main;
  std::uint64_t last_page;
  std::uint64_t transaction;
};

[[noreturn]] void report_damaged_page(const std::string& path, std::uint64_t page,
                                      std::string_view fault);

/// How the process ends if it touches a lost part of the tables' file and nothing can be thrown.
MappingWatch::Ending ending_for_cut_tables(const std::string& path);

/// Runs a check that may throw ErrorCode::damaged. Other errors are passed on.
template <typename Check>
bool finds_no_damage(const Check& check) {
  try {
    check();
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::damaged) throw;
    return false;
  }
}

/// Some of the pages of a file.
class PageSet {
 public:
  explicit PageSet(std::uint64_t pages = 0) : words_((pages + 63) / 64) {}

  bool contains(std::uint64_t page) const {
    return page / 64 < words_.size() && (words_[page / 64] >> (page % 64) & 1U) != 0;
  }
  void insert(std::uint64_t page) { words_[page / 64] |= std::uint64_t{1} << (page % 64); }
  std::uint64_t fingerprint() const;

 private:
  std::vector<std::uint64_t> words_;
};

/// The keys that the branches above a page allow it: from `low`, up to but not including `high`.
/// An empty one is no limit.
struct Bounds {
  std::string_view low;
  std::string_view high;
};

/// The entries' keys sort as bytes, and those of the list of free pages as numbers.
enum class KeyKind { bytes, number };

struct PageRun {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

class Pages;

/// A branch or a leaf whose header is sound. Each of its nodes is a key, with a child or a value.
class Page {
 public:
  Page() = default;

  std::uint64_t number() const { return header_.number; }
  std::size_t size() const { return (header_.gap_start - sizeof header_) / 2; }
  std::string_view bytes() const { return {start_, bytes_}; }
  std::size_t node_bytes() const { return bytes_ - header_.gap_end; }

  std::string_view key(std::size_t index) const {
    const Node found = node(index);
    return {found.key, found.header.key_bytes};
  }
  /// How many keys are less than `wanted`, in a leaf.
  std::size_t lower_bound(std::string_view wanted) const;
  std::string_view value(std::size_t index) const { return value_of(node(index), index); }
  /// Both at once.
  [[gnu::always_inline]] std::pair<std::string_view, std::string_view> key_and_value(
      std::size_t index) const {
    const Node found = node(index);
    return {{found.key, found.header.key_bytes}, value_of(found, index)};
  }
  /// The pages that hold a value. There are none if it is in the leaf.
  PageRun overflow(std::size_t index) const;
  /// Those of them that the value needs, which is known without reading any.
  PageRun needed_overflow(std::size_t index) const;

  /// Which child of a branch would hold `wanted`.
  std::size_t child_for(std::string_view wanted) const;
  std::uint64_t child(std::size_t index) const {
    const NodeHeader header = node(index).header;
    return header.value_bytes | std::uint64_t{header.flags} << 32U;
  }
  Bounds bounds_of_child(std::size_t index, const Bounds& own) const {
    return {index == 0 ? own.low : key(index), index + 1 == size() ? own.high : key(index + 1)};
  }

  /// Makes sure that the page shows each of its nodes exactly once, with its true size.
  void check_layout() const;
  /// The same for one node, which is quicker: it is the one that belongs between its neighbours.
  void check_around(std::size_t index) const;
  /// Makes sure that this is not a page from elsewhere in the tree.
  void check_within(const Bounds& bounds, KeyKind keys = KeyKind::bytes) const;
  /// Its layout, its bounds, and that all its keys are in order.
  void check_whole(const Bounds& bounds, KeyKind keys = KeyKind::bytes) const;
  [[noreturn]] void report(std::string_view fault) const;

 private:
  friend class Pages;

  struct NodeHeader {
    /// In a branch, these two are the number of the child.
    std::uint32_t value_bytes;
    std::uint16_t flags;
    std::uint16_t key_bytes;
  };
  struct Node {
    NodeHeader header;
    const char* key;
  };

  std::size_t offset_of(std::size_t index) const {
    std::uint16_t offset = 0;
    std::memcpy(&offset, start_ + sizeof header_ + 2 * index, sizeof offset);
    return offset;
  }
  Node node(std::size_t index) const {
    // The gap may hold nodes that were erased.
    const std::size_t offset = offset_of(index);
    const std::size_t key_offset = offset + sizeof(NodeHeader);
    if (offset < header_.gap_end || key_offset > bytes_) report("a stored value lies outside it");
    Node found{{}, start_ + key_offset};
    std::memcpy(&found.header, start_ + offset, sizeof found.header);
    if (found.header.key_bytes % 8 != 0 || key_offset + found.header.key_bytes > bytes_) {
      report("a key has the wrong length");
    }
    return found;
  }
  std::string_view after_key(const Node& found, std::size_t size) const {
    const char* value = found.key + found.header.key_bytes;
    if (size > static_cast<std::size_t>(start_ + bytes_ - value))
      report("a stored value lies outside it");
    return {value, size};
  }
  std::string_view value_of(const Node& found, std::size_t index) const {
    if (found.header.flags != 0) [[unlikely]]
      return overflow_value(index);
    return after_key(found, found.header.value_bytes);
  }
  std::string_view overflow_value(std::size_t index) const;
  /// A search ignores the key of a branch's first child.
  std::size_t first_key() const { return header_.kind == PageKind::branch ? 1 : 0; }

  const Pages* pages_ = nullptr;
  const char* start_ = nullptr;
  std::size_t bytes_ = 0;
  PageHeader header_{};
};

/// One version of the tables' file. The caller keeps its pages from being reused, and any thread
/// may then read it.
class Pages {
 public:
  /// `content` reaches at least as far as the version or `file_bytes`, whichever ends first.
  /// Only a version that is given the `watch` of that mapping can have a PageReading.
  Pages(std::string path, Mapping content, std::uint64_t file_bytes, const MetaPage& meta,
        std::shared_ptr<const MappingWatch> watch = nullptr);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  const MetaPage& meta() const { return meta_; }
  const char* start() const { return content_.get(); }
  std::uint64_t page_bytes() const { return meta_.free.page_bytes; }
  std::uint64_t count() const { return count_; }

  /// Makes sure that the last byte in use is still there, without a system call. It is for a caller
  /// that is about to read unchecked, such as LMDB, or to use an entry that it found some time ago.
  /// exclude() must have been called.
  void check_not_cut() const;

  /// Refuses these pages from now on. A free page is often an earlier copy of one that is in use,
  /// so only the list of free pages can tell that a damaged number has led to it.
  void exclude(PageSet pages);
  const PageSet& excluded() const { return excluded_; }

  bool is_usable(std::uint64_t number) const {
    return number >= 2 && number < count_ && !excluded_.contains(number);
  }

  /// The page that is `height` levels above the leaves.
  Page page(std::uint64_t number, unsigned height) const;
  /// A page's bytes, only to be prefetched. Empty if there is no such page.
  std::string_view unchecked(std::uint64_t number) const {
    if (number >= count_) return {};
    return {start() + number * page_bytes(), page_bytes()};
  }
  /// Whether the page's header says so, and it is not excluded.
  bool is(PageKind kind, std::uint64_t number) const;

  /// Adds pages to those that have a use. Each may have only one, which also rules out loops.
  void claim(PageRun run, PageSet& claimed) const;
  using LeafVisitor = std::function<void(std::uint64_t leaf, const Bounds& bounds)>;
  /// Checks a tree's branches and claims its pages. Shows the leaves in order, without reading any.
  void walk(const Tree& tree, KeyKind keys, PageSet& claimed, const LeafVisitor& visit) const;

  [[noreturn]] void report(std::uint64_t page, std::string_view fault) const {
    report_damaged_page(path_, page, fault);
  }
  /// For a fault in what the meta page says.
  [[noreturn]] void report_meta(std::string_view fault) const {
    report(meta_.transaction % 2, fault);
  }

 private:
  friend class Page;
  friend class PageReading;

  [[noreturn]] void report_cut() const;
  PageHeader header_of(std::uint64_t number) const;
  PageHeader enter(std::uint64_t number, PageKind kind) const;

  std::string path_;
  Mapping content_;
  std::shared_ptr<const MappingWatch> watch_;
  MetaPage meta_;
  std::uint64_t count_;
  PageSet excluded_;
  /// The last byte in use that is not zero, and its value. A cut that loses anything makes it zero,
  /// or a fault. If the last page in use is all zeros, this is its first byte.
  const volatile char* last_byte_ = nullptr;
  char last_value_ = 0;
};

/// While this lives, a page that was cut off the file reads as zeros on this thread. The checks
/// mostly refuse those, but a page may go just after its check. So call confirm() after reading.
class PageReading {
 public:
  explicit PageReading(const Pages& pages) : pages_(pages), reading_(*pages.watch_) {}

  void confirm() const {
    if (reading_.faulted()) [[unlikely]]
      pages_.report_cut();
  }

 private:
  const Pages& pages_;
  MappingWatch::Reading reading_;
};

}  // namespace wakedb::detail
