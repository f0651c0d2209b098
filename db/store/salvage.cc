#include "store/salvage.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "os/bytes.h"
#include "os/file_header.h"
#include "store/free_pages.h"
#include "store/head.h"
#include "store/pages.h"
#include "store/stored_entry.h"

namespace wakedb::detail {
namespace {

struct SalvagedFile {
  /// The whole file, whatever the meta page says of its length.
  Pages pages(MetaPage meta) const {
    meta.last_page = bytes / meta.free.page_bytes;
    return {path, content, bytes, meta};
  }

  /// Empty unless the meta page is there, with at most one of its marks wrong.
  std::optional<MetaPage> meta_at(std::uint64_t number, std::uint32_t page_bytes) const {
    if (number * page_bytes + sizeof(MetaPage) > bytes) return std::nullopt;
    auto meta = from_bytes<MetaPage>({content.get() + number * page_bytes, sizeof(MetaPage)});
    if (meta.magic != MetaPage::lmdb_magic &&
        (meta.header.kind != PageKind::meta || meta.free.page_bytes != page_bytes)) {
      return std::nullopt;
    }
    meta.free.page_bytes = page_bytes;
    return meta;
  }

  std::string path;
  Mapping content;
  std::uint64_t bytes = 0;
};

struct ChosenVersion {
  MetaPage meta;
  bool is_newest = true;
};

std::optional<ChosenVersion> choose_between(const SalvagedFile& file, MetaPage one, MetaPage two) {
  if (one.transaction < two.transaction) std::swap(one, two);
  if (replaced(file.pages(two), file.pages(one))) return ChosenVersion{two};
  if (replaced(file.pages(one), file.pages(two)) || one.transaction - two.transaction == 1) {
    return ChosenVersion{one};
  }
  // The first commit replaces nothing.
  if (one.main.root == Tree::no_root) return ChosenVersion{two};
  if (two.main.root == Tree::no_root) return ChosenVersion{one};
  return std::nullopt;
}

std::optional<ChosenVersion> choose_version(const SalvagedFile& file) {
  const auto only = [&](const MetaPage& meta) {
    return ChosenVersion{meta, !has_trace_of_commit(file.pages(meta), meta.transaction + 1)};
  };
  // The place of the second meta page shows the size of a page.
  for (std::uint32_t page_bytes = min_page_bytes; page_bytes <= max_page_bytes; page_bytes *= 2) {
    const auto second = file.meta_at(1, page_bytes);
    if (!second) continue;
    const auto first = file.meta_at(0, page_bytes);
    return first ? choose_between(file, *first, *second) : only(*second);
  }
  const auto first = from_bytes<MetaPage>({file.content.get(), sizeof(MetaPage)});
  if (first.magic != MetaPage::lmdb_magic || !std::has_single_bit(first.free.page_bytes) ||
      first.free.page_bytes < min_page_bytes) {
    return std::nullopt;
  }
  return only(first);
}

std::optional<KeyedEntry> sound_entry(const Page& leaf, std::size_t index, std::uint64_t id) {
  std::optional<KeyedEntry> entry;
  finds_no_damage([&] { entry = read_stored(leaf.key(index), leaf.value(index), id); });
  return entry;
}

bool has_sound_key(const Page& leaf, std::size_t index, std::uint64_t id) {
  bool sound = false;
  finds_no_damage([&] { sound = key_is_intact(leaf.key(index), leaf.value(index), id); });
  return sound;
}

/// Finds the leaves of a version, in order.
class LeafSearch {
 public:
  /// Stands for any number of leaves that were not found.
  static constexpr std::uint64_t hole = 0;

  LeafSearch(const Pages& pages, std::uint64_t last_page, std::uint64_t database_id)
      : pages_(pages), database_id_(database_id), reached_(pages.count()) {
    // Without the list, the fault lies there, and the tree is taken at its word.
    has_free_list_ = finds_no_damage([&] { free_ = read_free_pages(pages); });
    const Tree& tree = pages.meta().main;
    if (tree.depth == 0 || tree.depth >= Tree::max_depth) {
      leaves_.push_back(hole);
    } else {
      descend(tree.root, tree.depth - 1U, {});
    }
    if (has_free_list_ && !has_rivals_ && std::ranges::count(leaves_, hole) > 0)
      take_census(last_page);
  }

  const std::vector<std::uint64_t>& leaves() const { return leaves_; }

  /// Whether a value may be an earlier one of its key, to which a damaged number has led.
  bool may_be_stale(const Page& leaf, std::size_t index) const {
    const std::uint64_t first = leaf.overflow(index).first;
    const auto holds_same_key = [&](std::uint64_t other) {
      if (!pages_.is(PageKind::overflow, other)) return false;
      const std::string_view file(pages_.start(), pages_.count() * pages_.page_bytes());
      const std::string_view value =
          file.substr(other * pages_.page_bytes() + sizeof(PageHeader), leaf.value(index).size());
      return read_stored(leaf.key(index), value, database_id_).has_value();
    };
    return first != 0 && has_rival(first, holds_same_key);
  }

 private:
  /// A page that is both named by the tree and listed as free has one of those numbers wrong. If it
  /// is the tree's, the true page is one bit away, is not free, and fits the same place.
  template <typename Fits>
  bool has_rival(std::uint64_t number, const Fits& fits) const {
    if (!free_.contains(number)) return false;
    for (unsigned bit = 0; bit < 64; ++bit) {
      const std::uint64_t other = number ^ std::uint64_t{1} << bit;
      if (!free_.contains(other) && fits(other)) return true;
    }
    return false;
  }

  bool fits(std::uint64_t number, unsigned height, const Bounds& bounds) const {
    if (!pages_.is(height == 0 ? PageKind::leaf : PageKind::branch, number)) return false;
    if (height > 0)
      return finds_no_damage([&] { pages_.page(number, height).check_whole(bounds); });
    const std::string_view key = first_sound_key(number);
    return !key.empty() && key >= bounds.low && (bounds.high.empty() || key < bounds.high);
  }

  /// Empty if there is none.
  std::string_view first_sound_key(std::uint64_t number) const {
    std::string_view key;
    finds_no_damage([&] {
      const Page leaf = pages_.page(number, 0);
      for (std::size_t index = 0; index < leaf.size() && key.empty(); ++index) {
        if (has_sound_key(leaf, index, database_id_)) key = leaf.key(index);
      }
    });
    return key;
  }

  void descend(std::uint64_t number, unsigned height, const Bounds& bounds) {
    const auto fits_here = [&](std::uint64_t page) { return fits(page, height, bounds); };
    const bool usable = !reached_.contains(number) && fits_here(number);
    const bool contested = usable && has_rival(number, fits_here);
    has_rivals_ = has_rivals_ || contested;
    if (!usable || contested) {
      leaves_.push_back(hole);
      return;
    }
    reached_.insert(number);
    if (height == 0) {
      leaves_.push_back(number);
      return;
    }
    const Page branch = pages_.page(number, height);
    for (std::size_t index = 0; index < branch.size(); ++index) {
      descend(branch.child(index), height - 1, branch.bounds_of_child(index, bounds));
    }
  }

  /// Every leaf that is not free is in use. If they are all there, the branches are not needed.
  void take_census(std::uint64_t last_page) {
    std::vector<std::pair<std::string_view, std::uint64_t>> found;
    for (std::uint64_t number = 0; number < pages_.count() && number <= last_page; ++number) {
      if (free_.contains(number) || !pages_.is(PageKind::leaf, number)) continue;
      found.emplace_back(first_sound_key(number), number);
      if (found.back().first.empty()) return;
    }
    if (found.size() != pages_.meta().main.leaf_pages) return;
    std::ranges::sort(found);
    leaves_.clear();
    for (const auto& [key, number] : found) leaves_.push_back(number);
  }

  const Pages& pages_;
  const std::uint64_t database_id_;
  PageSet free_;
  PageSet reached_;
  bool has_free_list_ = false;
  bool has_rivals_ = false;
  std::vector<std::uint64_t> leaves_;
};

/// Takes entries and doubts in LMDB's order, and passes on entries and ranges in the keys' order.
class SalvageOutput {
 public:
  using Visit = std::function<void(std::string_view, const Entry&)>;
  using Lost = std::function<void(KeyRange)>;

  SalvageOutput(const Visit& visit, const Lost& lost) : visit_(visit), lost_(lost) {}

  /// Any keys may be missing between the last entry and the next.
  void doubt() { in_doubt_ = true; }

  void add(const KeyedEntry& entry) {
    if (!long_keys_.empty() &&
        !entry.key.starts_with(long_keys_.front().key.substr(0, max_short_key_bytes))) {
      flush_long_keys();
    }
    if (is_long_key(entry.key)) {
      long_keys_.push_back(entry);
    } else {
      show(entry);
    }
  }

  /// The key is known, but its value is not.
  void add_without_value(std::string_view key) {
    flush_long_keys();
    if (in_doubt_ || key < next_) {
      doubt();
      return;
    }
    next_ = successor(key);
    lost_({std::string(key), next_});
  }

  void finish() {
    flush_long_keys();
    end_doubt(KeyRange::everything().high);
  }

 private:
  static std::string successor(std::string_view key) { return std::string(key).append(8, '\0'); }

  /// LMDB keeps these in no order, so a key that is missing beside one may belong beside any.
  void flush_long_keys() {
    std::ranges::sort(long_keys_, {}, &KeyedEntry::key);
    const bool doubted = in_doubt_;
    for (const KeyedEntry& entry : long_keys_) {
      show(entry);
      in_doubt_ = doubted;
    }
    long_keys_.clear();
  }

  void end_doubt(std::string_view key) {
    if (std::exchange(in_doubt_, false) && next_ < key) lost_({next_, std::string(key)});
  }

  void show(KeyedEntry found) {
    if (found.key < next_) {
      doubt();
      return;
    }
    end_doubt(found.key);
    next_ = successor(found.key);
    if (std::string_view& data = found.entry.data;
        reinterpret_cast<std::uintptr_t>(data.data()) % 8 != 0) {
      aligned_.resize(data.size() / 8 + 1);
      auto* copy = reinterpret_cast<char*>(aligned_.data());
      data = {copy, data.copy(copy, data.size())};
    }
    visit_(found.key, found.entry);
  }

  const Visit& visit_;
  const Lost& lost_;
  /// The least key that has not been accounted for.
  std::string next_ = KeyRange::everything().low;
  bool in_doubt_ = false;
  std::vector<KeyedEntry> long_keys_;
  std::vector<std::uint64_t> aligned_;
};

void salvage_leaf(const Page& leaf, const LeafSearch& search, std::uint64_t database_id,
                  SalvageOutput& output) {
  const bool shows_all = finds_no_damage([&] { leaf.check_layout(); });
  std::vector<KeyedEntry> scattered;
  for (std::size_t index = 0; index < leaf.size(); ++index) {
    auto entry = sound_entry(leaf, index, database_id);
    if (entry && search.may_be_stale(leaf, index)) entry.reset();
    if (!shows_all) {
      if (entry) scattered.push_back(*entry);
      continue;
    }
    if (entry) {
      output.add(*entry);
    } else if (has_sound_key(leaf, index, database_id) && !is_long_key(leaf.key(index))) {
      output.add_without_value(leaf.key(index));
    } else {
      output.doubt();
    }
  }
  if (shows_all) return;
  std::ranges::sort(scattered, {}, &KeyedEntry::key);
  output.doubt();
  for (const KeyedEntry& entry : scattered) {
    output.add(entry);
    output.doubt();
  }
}

/// What the first leaves say of the file: whose it is, and how far it has folded.
bool is_acceptable(const Pages& pages, const LeafSearch& search, std::uint64_t database_id,
                   std::optional<Place> least_head) {
  bool recent_enough = !least_head;
  if (search.leaves().empty()) return false;
  if (search.leaves().front() == LeafSearch::hole) return recent_enough;
  const Page leaf = pages.page(search.leaves().front(), 0);
  for (std::size_t index = 0; index < leaf.size(); ++index) {
    const auto found = sound_entry(leaf, index, database_id);
    if (!found) continue;
    if (found->key == make_key(spaces::format) &&
        from_bytes<FileHeader>(found->entry.data).database_id != database_id) {
      return false;
    }
    if (least_head && found->key == Head::key) {
      recent_enough = from_bytes<Head>(found->entry.data).end >= *least_head;
    }
  }
  return recent_enough;
}

bool salvage_version(const SalvagedFile& file, std::uint64_t database_id,
                     std::optional<Place> log_start, SalvageOutput& output) {
  const auto version = choose_version(file);
  if (!version || (!version->is_newest && !log_start)) return false;
  const Pages pages = file.pages(version->meta);
  const LeafSearch search(pages, version->meta.last_page, database_id);
  if (!is_acceptable(pages, search, database_id, version->is_newest ? std::nullopt : log_start)) {
    return false;
  }
  for (const std::uint64_t leaf : search.leaves()) {
    if (leaf == LeafSearch::hole) {
      output.doubt();
    } else {
      salvage_leaf(pages.page(leaf, 0), search, database_id, output);
    }
  }
  return true;
}

}  // namespace

void salvage_tables(const Location& location, const std::string& path,
                    const std::function<void(std::string_view key, const Entry&)>& visit,
                    const std::function<void(KeyRange)>& lost, std::optional<Place> log_start) {
  SalvageOutput output(visit, lost);
  const auto file = location.files.open(path, FileSystem::Access::read);
  const std::uint64_t bytes = file ? file->size() : 0;
  // The output may hold views of it until it finishes.
  const Mapping content =
      bytes < sizeof(MetaPage)
          ? nullptr
          : MappingWatch::watched(file->map(bytes), bytes, ending_for_cut_tables(path));
  const SalvagedFile mapped{path, content, bytes};
  if (!mapped.content || !salvage_version(mapped, location.database_id, log_start, output)) {
    output.doubt();
  }
  output.finish();
}

}  // namespace wakedb::detail
