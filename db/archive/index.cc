#include "archive/index.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "archive/block.h"
#include "os/hash.h"

namespace wakedb::detail::archiving {
namespace {

// A name is two numbers of 16 hexadecimal digits, which count and are random, and an ending.
constexpr std::size_t stem_bytes = 32;
constexpr std::array<std::string_view, 2> index_endings = {".index", ".spare"};
/// The count starts from the line's number, so that a line that was taken over can never lead.
constexpr unsigned line_shift = 40;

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

std::string stem_after(const std::string& stem, std::uint64_t line) {
  const std::uint64_t count = stem.empty() ? 0 : std::stoull(stem.substr(0, 16), nullptr, 16);
  return fmt::format("{:016x}{:016x}", std::max(count + 1, line << line_shift), random_id());
}

std::vector<std::string> copies_of(const std::string& stem) {
  return {stem + std::string(index_endings[0]), stem + std::string(index_endings[1])};
}

[[noreturn]] void report_rival() {
  throw Error(ErrorCode::conflict,
              "another database is writing to this archive: give each one a target of its own");
}

}  // namespace

std::set<std::string> Index::list() const {
  std::set<std::string> files;
  for (std::string& file : store_.list()) {
    if (is_index_file(file) || is_data_file(file)) files.insert(std::move(file));
  }
  return files;
}

/// An index that was only partly written does not count, and the one before is then still there.
bool Index::read_newest() {
  for (const std::string& file : std::views::reverse(listed_)) {
    const auto content = is_index_file(file) ? get(file) : std::nullopt;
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
      throw Error(ErrorCode::damaged, "both copies of the archive's index are missing or damaged");
    }
    lines.clear();
    name_.clear();
    break;
  }
  return name_ != before;
}

void Index::require_lines() const {
  if (lines.empty()) throw Error(ErrorCode::not_found, "nothing has been archived there");
}

std::optional<std::string> Index::get(const std::string& file) const {
  const std::optional<std::string> block = store_.get(file);
  return block ? open_block(*block, hash(file)) : std::nullopt;
}

std::string Index::put(std::string_view kind, std::string_view content) {
  std::string file = fmt::format("{}.{}", stem_after(name_, 0), kind);
  store_.put(file, seal_block(content, hash(file)));
  listed_.insert(file);
  return file;
}

bool Index::has_rival(const std::set<std::string>& listed, const std::string& own) const {
  bool still_there = name_.empty();
  for (const std::string& file : listed) {
    if (!is_index_file(file)) continue;
    const std::string stem = file.substr(0, stem_bytes);
    still_there = still_there || stem == name_;
    if (stem > name_ && stem != own && !listed_.contains(file)) return true;
  }
  return !still_there;
}

void Index::check_unchanged() const {
  if (has_rival(list(), {})) report_rival();
}

// Stores have no dependable compare-and-set. But each writer lists after it has written, so of two
// that race at least one sees the other, and withdraws before it has removed anything.
void Index::commit() {
  const std::string stem = stem_after(name_, lines.empty() ? 0 : lines.back().number);
  const std::string content = encode_lines(lines);
  for (const std::string& file : copies_of(stem)) store_.put(file, seal_block(content, hash(file)));
  std::set<std::string> listed = list();
  if (has_rival(listed, stem)) {
    store_.remove(copies_of(stem));
    report_rival();
  }
  name_ = stem;
  listed_ = std::move(listed);
  // Old indexes go first, so that none is left that names a file which is gone.
  for (const bool indexes : {true, false}) {
    const std::vector<std::string> files = garbage(indexes);
    if (!files.empty()) store_.remove(files);
    for (const std::string& file : files) listed_.erase(file);
  }
}

std::vector<std::string> Index::garbage(bool indexes) const {
  std::set<std::string> named = files_of(lines);
  named.insert(unlisted.begin(), unlisted.end());
  std::vector<std::string> files;
  for (const std::string& file : listed_) {
    const bool is_current = is_index_file(file) ? file.starts_with(name_) : named.contains(file);
    if (is_index_file(file) == indexes && !is_current) files.push_back(file);
  }
  return files;
}

std::set<std::string> Index::missing() const {
  std::set<std::string> files = files_of(lines);
  std::erase_if(files, [this](const std::string& file) { return listed_.contains(file); });
  return files;
}

bool Index::is_untidy() const {
  return !garbage(true).empty() || !garbage(false).empty() || lost_copy();
}

std::optional<std::string> Index::lost_copy() const {
  // Until the index before is removed, the second copy may still be on its way.
  const auto is_older = [this](const std::string& file) { return file < name_; };
  if (name_.empty() || std::ranges::any_of(garbage(true), is_older)) return std::nullopt;
  for (const std::string& file : copies_of(name_)) {
    if (!get(file)) return file;
  }
  return std::nullopt;
}

}  // namespace wakedb::detail::archiving
