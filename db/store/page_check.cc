#include "store/page_check.h"

#include <fmt/format.h>
#include <wakedb/limits.h>

#include <array>
#include <bit>
#include <vector>

#include "os/bytes.h"
#include "store/checkpoint.h"
#include "store/lmdb_environment.h"
#include "store/pages.h"

namespace wakedb::detail {
namespace {

struct NodeHeader {
  /// In a branch, these two are the number of the child.
  std::uint32_t value_bytes;
  std::uint16_t in_overflow;
  std::uint16_t key_bytes;
};

using enum PageKind;
using MetaPages = std::array<MetaPage, 2>;

constexpr std::uint64_t no_page = UINT64_MAX;
constexpr std::uint32_t max_page_bytes = 32768;

[[noreturn]] void report(const std::string& path, std::uint64_t page, std::string_view fault) {
  report_damaged_tables(fmt::format("{} is damaged at page {}: {}", path, page, fault));
}

bool is_sound(const MetaPage& page, std::uint64_t number, std::uint32_t page_bytes) {
  return page.header.number == number && page.header.kind == meta && page.magic == 0xbeefc0de &&
         page.version == 1 && page.free.page_bytes == page_bytes &&
         (page.free.flags | MDB_NOSUBDIR) == (MDB_INTEGERKEY | MDB_NOSUBDIR) &&
         page.main.flags == 0 && page.free.depth < 32 && page.main.depth < 32 &&
         page.last_page > 0 && page.transaction % 2 == number;
}

MetaPages read_meta_pages(const File& file, const std::string& path) {
  // A fold may be writing one, so read until two readings agree. It also makes the file longer and
  // shorter again, which rules out a mapping.
  const auto read = [&] { return file.read_start(std::size_t{2} * max_page_bytes); };
  std::string content = read();
  for (std::string again = read(); again != content; again = read()) content = std::move(again);
  if (content.size() < sizeof(MetaPage)) report(path, 0, "the file was cut");

  const std::uint32_t page_bytes = from_bytes<MetaPage>(content).free.page_bytes;
  if (!std::has_single_bit(page_bytes) || page_bytes < 512 || page_bytes > content.size() / 2) {
    report(path, 0, "its size is wrong, or the file was cut");
  }
  MetaPages pages{};
  for (std::uint64_t number = 0; number < pages.size(); ++number) {
    pages[number] = from_bytes<MetaPage>(std::string_view(content).substr(number * page_bytes));
    if (!is_sound(pages[number], number, page_bytes)) report(path, number, "it is no meta page");
    if (pages[number].last_page >= file.size() / page_bytes) {
      report(path, pages[number].last_page, "the file ends before it");
    }
  }
  const auto [older, newer] = std::minmax(pages[0].transaction, pages[1].transaction);
  if (newer - older != 1) report(path, newer % 2, "it does not follow the other meta page");
  return pages;
}

/// One version of the file, which a read transaction keeps from changing.
class PageWalk {
 public:
  PageWalk(const File& file, const std::string& path, const MetaPage& version,
           std::uint64_t database_id)
      : path_(path),
        database_id_(database_id),
        version_(version),
        page_bytes_(version.free.page_bytes),
        content_(file.map((version.last_page + 1) * page_bytes_)),
        claimed_(version.last_page + 1) {}

  std::optional<DamagedEntry> run() {
    walk(version_.main);
    walk(version_.free);
    return std::move(damaged_);
  }

 private:
  struct Node {
    NodeHeader header;
    std::string_view key;
    /// What the page holds after the key.
    std::string_view rest;
  };

  void require(bool holds, std::uint64_t page, std::string_view fault) const {
    if (!holds) report(path_, page, fault);
  }

  bool in_main_tree() const { return tree_ == &version_.main; }

  /// Each page has one use, which also rules out loops.
  void claim(std::uint64_t page, std::uint64_t named_by) {
    require(page >= 2 && page < claimed_.size() && !claimed_[page], named_by,
            "it names a page that is out of range or has another use");
    claimed_[page] = true;
  }

  PageHeader enter(std::uint64_t page, PageKind kind, std::uint64_t named_by) {
    claim(page, named_by);
    const auto header = from_bytes<PageHeader>(bytes(page, 1));
    require(header.number == page && header.kind == kind, page, "its header is wrong");
    return header;
  }

  std::string_view bytes(std::uint64_t page, std::uint64_t count) const {
    return {content_.get() + page * page_bytes_, count * page_bytes_};
  }

  void walk(const Tree& tree) {
    tree_ = &tree;
    entries_ = 0;
    last_key_ = {};
    const std::uint64_t meta_page = version_.header.number;
    require((tree.root == no_page) == (tree.depth == 0), meta_page, "a tree has the wrong depth");
    if (tree.root != no_page) descend(tree.root, tree.depth, meta_page);
    require(entries_ == tree.entries, meta_page, "a tree has the wrong number of entries");
  }

  void descend(std::uint64_t page, unsigned depth, std::uint64_t parent) {
    const std::vector<Node> nodes = nodes_of(page, depth == 1 ? leaf : branch, parent);
    for (const Node& node : nodes) {
      if (depth == 1) {
        check_entry(page, node);
        continue;
      }
      // A search ignores the key of the first child.
      if (&node != nodes.data()) check_order(page, node.key, false);
      descend(node.header.value_bytes | std::uint64_t{node.header.in_overflow} << 32U, depth - 1,
              page);
    }
  }

  std::vector<Node> nodes_of(std::uint64_t page, PageKind kind, std::uint64_t parent) {
    const PageHeader header = enter(page, kind, parent);
    const std::string_view content = bytes(page, 1);
    const std::size_t fewest = kind == branch && in_main_tree() ? 2 : 1;
    require(header.gap_start >= sizeof header + 2 * fewest && header.gap_start % 2 == 0 &&
                header.gap_start <= header.gap_end && header.gap_end <= page_bytes_,
            page, "its header is wrong");
    std::vector<Node> nodes;
    std::uint64_t used = 0;
    for (std::size_t slot = sizeof header; slot < header.gap_start; slot += 2) {
      const std::size_t at = from_bytes<std::uint16_t>(content.substr(slot));
      require(at >= header.gap_end && at % 2 == 0 && at + sizeof(NodeHeader) <= page_bytes_, page,
              "an entry lies outside it");
      const auto node = from_bytes<NodeHeader>(content.substr(at));
      const std::size_t rest = kind == branch ? 0 : node.in_overflow != 0 ? 8 : node.value_bytes;
      const std::size_t size = sizeof node + node.key_bytes + rest;
      require(at + size <= page_bytes_, page, "an entry lies outside it");
      used += size + size % 2;
      nodes.push_back({node, content.substr(at + sizeof node, node.key_bytes),
                       content.substr(at + size - rest, rest)});
    }
    require(header.gap_end + used == page_bytes_, page, "its entries do not fill their space");
    return nodes;
  }

  /// In order, a branch's key comes after the entries to its left, and may equal the next.
  void check_order(std::uint64_t page, std::string_view key, bool is_entry) {
    require(in_main_tree() ? !key.empty() && key.size() % 8 == 0 : key.size() == 8, page,
            "a key has the wrong length");
    const auto order =
        in_main_tree() ? key <=> last_key_
                       : from_bytes<std::uint64_t>(key) <=> from_bytes<std::uint64_t>(last_key_);
    require(last_key_.empty() || order > 0 || (order == 0 && is_entry && !last_was_entry_), page,
            "its keys are out of order");
    last_key_ = key;
    last_was_entry_ = is_entry;
  }

  std::string_view value_of(std::uint64_t page, const Node& node) {
    require(node.header.in_overflow <= 1, page, "an entry has unknown flags");
    if (node.header.in_overflow == 0) return node.rest;
    const auto first = from_bytes<std::uint64_t>(node.rest);
    const PageHeader header = enter(first, overflow, page);
    const std::uint64_t count = header.gap_start | std::uint64_t{header.gap_end} << 16U;
    require(sizeof header + node.header.value_bytes <= count * page_bytes_, first,
            "a value is longer than its pages");
    for (std::uint64_t more = 1; more < count; ++more) claim(first + more, first);
    return bytes(first, count).substr(sizeof header, node.header.value_bytes);
  }

  void check_entry(std::uint64_t page, const Node& node) {
    ++entries_;
    const std::string_view value = value_of(page, node);
    if (!in_main_tree()) {
      check_order(page, node.key, true);
      const auto count = from_bytes<std::uint64_t>(value);
      require(count < value.size() / 8, page, "a list of free pages is too long");
      for (std::uint64_t i = 1; i <= count; ++i) {
        claim(from_bytes<std::uint64_t>(value.substr(8 * i)), page);
      }
    } else if (is_intact(node.key, value)) {
      check_order(page, node.key, true);
    } else if (!damaged_) {
      require(node.key.size() >= 8, page, "a key has the wrong length");
      damaged_ = {std::string(node.key), std::string(value.substr(0, limits::row_bytes)),
                  static_cast<std::uint64_t>(node.key.data() - content_.get())};
    }
  }

  /// The checksum of a long key covers its full form, which must then give the stored one.
  bool is_intact(std::string_view key, std::string_view value) {
    const auto entry = read_stored(key, value);
    return entry && stored_key(entry->key, database_id_, key_storage_) == key;
  }

  const std::string& path_;
  const std::uint64_t database_id_;
  const MetaPage version_;
  const std::uint64_t page_bytes_;
  const Mapping content_;
  std::vector<bool> claimed_;
  std::optional<DamagedEntry> damaged_;
  std::string key_storage_;

  const Tree* tree_ = nullptr;
  std::uint64_t entries_ = 0;
  std::string_view last_key_;
  bool last_was_entry_ = false;
};

}  // namespace

std::optional<DamagedEntry> check_pages(const std::string& path, Options options) {
  options.read_only = true;
  std::optional<Directory> directory(std::in_place, path, options);
  const Location location = directory->location();
  const std::string tables = location / names::tables;
  const auto file = location.files.open(tables, FileSystem::Access::read);
  if (!file) report_damaged_tables(fmt::format("{} is missing", tables));
  // Opening, and beginning to read, touch only these.
  read_meta_pages(*file, tables);
  const auto freeze = directory->take_freeze();
  const auto environment = LmdbEnvironment::share(location, tables, options, freeze != nullptr);
  directory.reset();

  const auto end_read = [&](MDB_txn* txn) { environment->end_read(txn); };
  // Two folds may replace a transaction's meta page before it is read, but hardly ever.
  for (int tries = 0; tries < 100; ++tries) {
    const std::unique_ptr<MDB_txn, decltype(end_read)> txn(environment->begin_read(), end_read);
    const std::uint64_t id = mdb_txn_id(txn.get());
    const MetaPage version = read_meta_pages(*file, tables)[id % 2];
    if (version.transaction == id)
      return PageWalk(*file, tables, version, location.database_id).run();
  }
  report(tables, 0, "it is not the file that other handles have open");
}

}  // namespace wakedb::detail
