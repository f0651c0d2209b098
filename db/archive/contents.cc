#include "archive/contents.h"

#include <algorithm>

#include "archive/block.h"

namespace wakedb::detail::archiving {
namespace {

/// Shows `visit` each member in the order in which it is stored.
void visit_members(auto& value, auto& visit) {
  using Type = std::remove_cvref_t<decltype(value)>;
  const auto each = [&](auto&... members) { (visit(members), ...); };
  if constexpr (std::is_same_v<Type, Stamp>) {
    each(value.revision, value.time);
  } else if constexpr (std::is_same_v<Type, Base>) {
    each(value.first, value.revision, value.stamps, value.made_at, value.surplus,
         value.content_bytes, value.files);
  } else if constexpr (std::is_same_v<Type, Run>) {
    each(value.after, value.last, value.stamps, value.content_bytes, value.level, value.file);
  } else {
    each(value.number, value.archive_id, value.database_id, value.consumer, value.begun_at,
         value.erasure, value.paid, value.salvage, value.rewrites, value.tip.revision,
         value.tip.chain, value.tail, value.bases, value.runs);
  }
}

struct IndexEncoder {
  void operator()(std::uint64_t number) { put_number(content, number); }
  void operator()(std::int64_t number) { put_number(content, static_cast<std::uint64_t>(number)); }
  void operator()(const std::string& bytes) { put_bytes(content, bytes); }
  template <typename Item>
  void operator()(const std::vector<Item>& items) {
    put_number(content, items.size());
    for (const Item& item : items) (*this)(item);
  }
  void operator()(const auto& value) { visit_members(value, *this); }

  std::string content;
};

struct IndexDecoder {
  void operator()(std::uint64_t& number) { number = fields.number(); }
  void operator()(std::int64_t& number) { number = static_cast<std::int64_t>(fields.number()); }
  void operator()(std::string& bytes) { bytes = fields.bytes(); }
  template <typename Item>
  void operator()(std::vector<Item>& items) {
    for (std::uint64_t left = fields.number(); left > 0; --left) (*this)(items.emplace_back());
  }
  void operator()(auto& value) { visit_members(value, *this); }

  Fields fields;
};

}  // namespace

const Run* Line::run_after(Revision revision) const {
  const auto run = std::ranges::upper_bound(runs, revision, {}, &Run::last);
  return run != runs.end() && run->after <= revision ? &*run : nullptr;
}

Revision Line::reach_from(Revision revision) const {
  while (const Run* run = run_after(revision)) revision = run->last;
  return revision;
}

Revision Line::reach_of(const Base& base) const {
  return base.is_rewritten() ? base.revision : reach_from(base.revision);
}

Revision Line::end_of(const Base& base) const {
  const Base* next = &base + 1;
  return std::min(reach_of(base), &base == &bases.back() ? UINT64_MAX : next->revision);
}

const Base* Line::base_for(Revision revision) const {
  const auto later = std::ranges::upper_bound(bases, revision, {}, &Base::revision);
  if (later != bases.begin() && reach_of(*std::prev(later)) >= revision) {
    return &*std::prev(later);
  }
  const auto holding =
      std::find_if(later, bases.end(), [&](const Base& base) { return base.first <= revision; });
  return holding != bases.end() ? &*holding : nullptr;
}

std::string encode_lines(const Lines& lines) {
  IndexEncoder encoder;
  encoder(lines);
  return std::move(encoder.content);
}

Lines decode_lines(std::string_view content) {
  Lines lines;
  IndexDecoder decoder{Fields(content)};
  decoder(lines);
  return lines;
}

std::set<std::string> files_of(const Lines& lines) {
  std::set<std::string> files;
  for (const Line& line : lines) {
    for (const Base& base : line.bases) files.insert(base.files.begin(), base.files.end());
    for (const Run& run : line.runs) files.insert(run.file);
  }
  return files;
}

std::vector<ArchivedRange> ranges_of(const Lines& lines) {
  std::vector<ArchivedRange> ranges;
  for (const Line& line : lines) {
    for (const Base& base : line.bases) {
      ArchivedRange range{line.number, base.first, line.reach_of(base)};
      for (; !ranges.empty() && ranges.back().line == line.number &&
             ranges.back().last + 1 >= range.first;
           ranges.pop_back()) {
        range.first = std::min(range.first, ranges.back().first);
      }
      ranges.push_back(range);
    }
  }
  return ranges;
}

void prune(Lines& lines, std::int64_t cutoff) {
  while (lines.size() > 1 && lines[1].begun_at <= cutoff) lines.erase(lines.begin());
  for (Line& line : lines) {
    while (line.bases.size() > 1 && line.bases[1].made_at <= cutoff) {
      line.bases.erase(line.bases.begin());
    }
    std::erase_if(line.runs, [&](const Run& run) {
      return line.bases.empty() || run.last <= line.bases.front().revision;
    });
  }
}

void drop_files(Lines& lines, const std::set<std::string>& files) {
  const auto is_dropped = [&](const std::string& file) { return files.contains(file); };
  for (Line& line : lines) {
    std::erase_if(line.bases,
                  [&](const Base& base) { return std::ranges::any_of(base.files, is_dropped); });
    std::erase_if(line.runs, [&](const Run& run) { return is_dropped(run.file); });
  }
}

}  // namespace wakedb::detail::archiving
