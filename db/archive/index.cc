#include "archive/index.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <tuple>

#include "archive/block.h"
#include "os/directory.h"
#include "os/hash.h"

namespace wakedb::detail::archiving {
namespace {

// A name is 32 hexadecimal digits and an ending. The first 16 count the indexes, and the others are
// random, except that an index has the time in seconds in the first 8 of them.
constexpr std::size_t stem_bytes = 32;
constexpr std::array<std::string_view, 2> index_endings = {".index", ".spare"};

std::string_view ending_of(std::string_view file) {
  const bool has_stem = file.find_first_not_of("0123456789abcdef") == stem_bytes;
  return has_stem ? file.substr(stem_bytes) : "";
}

bool is_index_file(std::string_view file) {
  return std::ranges::count(index_endings, ending_of(file)) > 0;
}

bool is_data_file(std::string_view file) {
  return ending_of(file) == ".base" || ending_of(file) == ".run";
}

/// From release 1.63 on, rclone writes a file under such a name first, and a kill leaves it there.
bool is_leftover(std::string_view file) { return ending_of(file).ends_with(".partial"); }

std::uint64_t count_in(const std::string& name) {
  return name.empty() ? 0 : std::stoull(name.substr(0, 16), nullptr, 16);
}

std::uint32_t seconds_on(const Clock& clock) {
  return static_cast<std::uint32_t>(
      std::chrono::floor<std::chrono::seconds>(clock.now().time_since_epoch()).count());
}

std::string first_copy(const std::string& stem) { return stem + std::string(index_endings[0]); }
std::string second_copy(const std::string& stem) { return stem + std::string(index_endings[1]); }

std::vector<std::string> files_where(const std::set<std::string>& listed, const auto& is_wanted) {
  std::vector<std::string> files;
  std::ranges::copy_if(listed, std::back_inserter(files), is_wanted);
  return files;
}

}  // namespace

Unreadable::Unreadable(const std::string& name)
    : Error(ErrorCode::damaged,
            fmt::format("the archive's file {} is missing or damaged: restore to a revision that "
                        "does not need it, or remove it and run the archiver",
                        name)),
      file(name) {}

std::set<std::string> Index::list() const {
  std::set<std::string> files;
  bool has_tables = false;
  for (std::string& file : store_.list()) {
    if (file == names::tables) has_tables = true;
    if (is_index_file(file) || is_data_file(file) || is_leftover(file))
      files.insert(std::move(file));
  }
  if (has_tables && files.empty()) {
    throw Error(ErrorCode::invalid_argument,
                "that directory holds a database or a backup, and an archive needs one of its "
                "own. A backup opens as it is, and \"wakedb replay\" copies it up to any point");
  }
  return files;
}

/// An index that was only partly written does not count, and the one before is then still there.
bool Index::read_newest() {
  std::vector<std::string> files = files_where(listed_, is_index_file);
  // Of two with the same count, the one that lost the race never got its second copy.
  std::ranges::sort(files, {}, [this](const std::string& file) {
    return std::tuple(count_in(file), listed_.contains(second_copy(file.substr(0, stem_bytes))),
                      file);
  });
  for (const std::string& file : std::views::reverse(files)) {
    const auto content = get(file);
    if (!content) continue;
    lines = decode_lines(*content);
    name_ = file.substr(0, stem_bytes);
    return true;
  }
  return false;
}

bool Index::reload() {
  const std::string before = name_;
  for (listed_ = list(); !read_newest();) {
    // An archiver may have replaced the index since it was listed.
    if (std::exchange(listed_, list()) != listed_) continue;
    if (std::ranges::any_of(listed_, is_data_file)) {
      throw Error(ErrorCode::damaged,
                  "both copies of the archive's list of contents, its .index and .spare files, are "
                  "missing or damaged");
    }
    lines.clear();
    name_.clear();
    break;
  }
  return name_ != before;
}

void Index::require_lines() const {
  if (lines.empty())
    throw Error(ErrorCode::not_found, "nothing has been archived there: check the path");
}

std::vector<Lines> Index::earlier_lines() const {
  std::vector<Lines> found;
  for (const std::string& file : std::views::reverse(listed_)) {
    // One without a second copy may be that of a writer that lost a race.
    if (ending_of(file) != index_endings[1] || count_in(file) >= count_in(name_)) continue;
    auto content = get(file);
    if (!content) content = get(first_copy(file.substr(0, stem_bytes)));
    if (content) found.push_back(decode_lines(*content));
  }
  return found;
}

std::optional<std::string> Index::get(const std::string& file) const {
  const std::optional<std::string> block = store_.get(file);
  return block ? open_block(*block, hash(file)) : std::nullopt;
}

std::string Index::fetch(const std::string& file) const {
  std::optional<std::string> content = get(file);
  if (!content) throw Unreadable(file);
  return std::move(*content);
}

std::string Index::put(std::string_view kind, std::string_view content) {
  std::string file = fmt::format("{:016x}{:016x}.{}", count_in(name_) + 1, random_id(), kind);
  store_.put(file, seal_block(content, hash(file)));
  listed_.insert(file);
  return file;
}

/// `own` is the index that is being committed, if any. It is withdrawn before this throws.
void Index::check_listing(const std::set<std::string>& listed, const std::string& own) {
  const auto others = files_where(
      listed, [&](const std::string& file) { return is_index_file(file) && file != own; });
  const auto is_ours = [&](const std::string& file) { return file.starts_with(name_); };
  const auto is_rival = [&](const std::string& file) {
    return count_in(file) > count_in(name_) && !listed_.contains(file);
  };
  const bool still_there = name_.empty() || std::ranges::any_of(others, is_ours);
  if (still_there && std::ranges::none_of(others, is_rival)) return;
  if (others.empty()) {
    // What was put since has landed where the archive is not, such as under its mount point.
    remove(files_where(listed, [&](const std::string& file) {
      return file == own || (listed_.contains(file) && count_in(file) > count_in(name_));
    }));
    throw Error(ErrorCode::io, "the archive has vanished from its target");
  }
  if (!own.empty()) remove({own});
  throw Error(ErrorCode::conflict,
              "another database is writing to this archive: give each one a target of its own");
}

void Index::check_unchanged() { check_listing(list(), {}); }

// Stores have no dependable compare-and-set. But each writer lists after its first copy, so of two
// that race at least one sees the other, and withdraws. If it is killed before it can, its count is
// no higher than the winner's, and it lacks the second copy.
void Index::commit() {
  const std::string stem = fmt::format("{:016x}{:08x}{:08x}", count_in(name_) + 1,
                                       seconds_on(clock_), random_id() >> 32U);
  const std::string content = encode_lines(lines);
  const auto put_copy = [&](const std::string& file) {
    store_.put(file, seal_block(content, hash(file)));
  };
  // These are left from indexes that could not be read. Files with so high a count that appear only
  // from now on are those of a successor, which builds on this index.
  const auto strays = files_where(listed_, [&](const std::string& file) {
    return count_in(file) > count_in(is_index_file(file) ? name_ : stem);
  });
  put_copy(first_copy(stem));
  std::set<std::string> listed = list();
  check_listing(listed, first_copy(stem));
  put_copy(second_copy(stem));
  name_ = stem;
  listed_ = std::move(listed);
  listed_.insert(second_copy(stem));
  remove(strays);
}

/// A time far ahead counts too, or a clock that was set back would keep files for ever.
bool Index::is_older_than(const std::string& stem, std::chrono::seconds age) const {
  const std::int64_t written = std::stoll(stem.substr(16, 8), nullptr, 16);
  return std::abs(std::int64_t{seconds_on(clock_)} - written) >= age.count();
}

void Index::sweep() {
  const std::chrono::seconds settling = store_.time_to_settle();
  const auto settled = files_where(listed_, [&](const std::string& file) {
    return ending_of(file) == index_endings[1] && count_in(file) <= count_in(name_) &&
           is_older_than(file, settling);
  });
  if (settled.empty()) return;
  const std::string stem = settled.back().substr(0, stem_bytes);
  // While commits go on, another index settles in each round, so they go in small batches.
  if (stem == name_ || (settled.size() > 1 && is_older_than(settled.front(), settling * 7 / 6))) {
    remove_all_before(stem);
  }
}

std::uint64_t Index::count() const { return count_in(name_); }

bool Index::sweep_all_before(std::uint64_t count) {
  const auto since = files_where(listed_, [&](const std::string& file) {
    return ending_of(file) == index_endings[1] && count_in(file) >= count &&
           count_in(file) <= count_in(name_);
  });
  return !since.empty() && is_older_than(since.front(), store_.time_to_settle()) &&
         remove_all_before(since.front().substr(0, stem_bytes));
}

/// Keeps what that index and the present one name, and all that was written between them. False if
/// that index cannot be read.
bool Index::remove_all_before(const std::string& stem) {
  std::set<std::string> named = files_of(lines);
  named.insert(unlisted.begin(), unlisted.end());
  if (stem != name_) {
    const auto content = get(second_copy(stem));
    if (!content) {
      remove({second_copy(stem)});
      return false;
    }
    named.merge(files_of(decode_lines(*content)));
  }
  // Old indexes go first, so that none is left that names a file which is gone.
  for (const bool indexes : {true, false}) {
    remove(files_where(listed_, [&](const std::string& file) {
      const bool is_needed = indexes ? file.starts_with(stem) : named.contains(file);
      return is_index_file(file) == indexes && !is_needed && count_in(file) <= count_in(stem);
    }));
  }
  return true;
}

void Index::remove(const std::vector<std::string>& files) {
  if (!files.empty()) store_.remove(files);
  for (const std::string& file : files) listed_.erase(file);
}

std::set<std::string> Index::missing() const {
  std::set<std::string> files = files_of(lines);
  std::erase_if(files, [this](const std::string& file) { return listed_.contains(file); });
  return files;
}

bool Index::is_untidy() const {
  return (!listed_.empty() && count_in(*listed_.rbegin()) > count_in(name_)) || unreadable_copy();
}

std::optional<std::string> Index::unreadable_copy() const {
  if (name_.empty()) return std::nullopt;
  for (const std::string& file : {first_copy(name_), second_copy(name_)}) {
    if (!get(file)) return file;
  }
  return std::nullopt;
}

std::optional<std::string> Index::lost_copy() const {
  bool has_older = false;
  for (const std::string& file : files_where(listed_, is_index_file)) {
    // A later index that got as far as its second copy was once whole.
    if (count_in(file) > count_in(name_) && ending_of(file) == index_endings[1]) return file;
    has_older = has_older || count_in(file) < count_in(name_);
  }
  const std::chrono::seconds settling = store_.time_to_settle();
  std::optional<std::string> lost = unreadable_copy();
  const bool may_be_on_its_way = lost == second_copy(name_) && has_older &&
                                 (settling.count() == 0 || !is_older_than(name_, settling));
  return may_be_on_its_way ? std::nullopt : lost;
}

}  // namespace wakedb::detail::archiving
