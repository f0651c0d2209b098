#include "archive/trace_erasures.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "archive/line_files.h"
#include "archive/scratch.h"
#include "copy/erasure.h"
#include "history/log_walk.h"
#include "history/mended_links.h"
#include "history/record_finder.h"
#include "migrate/record_check.h"
#include "os/bytes.h"
#include "txn/row_entries.h"

namespace wakedb::detail::archiving {
namespace {

/// One row that an erasure names.
struct Trail {
  Revision erasure = 0;
  Link last;
  bool keeps_image = false;
  /// The revision of the change where the source's log breaks off, or 0 if it reaches the insert.
  Revision broken_at = 0;
  bool is_found = false;
  /// Empty if all that was found is erased already.
  std::string key = {};
  std::string kept_image = {};
};

class Tracer {
 public:
  explicit Tracer(Engine& source) : source_(source), state_(source.published_state()) {}

  void add_erasures(Revision after, const std::vector<OwedErasure>& owed) {
    for (StoreCursor erasures(state_.view,
                              {revision_key(spaces::erasures, after + 1), make_key(spaces::leaps)});
         erasures.valid(); erasures.advance()) {
      const Revision revision = revision_in(erasures.key());
      const auto tells = [&](const auto& one) { return one.is_logged && one.revision == revision; };
      if (std::ranges::any_of(owed, tells)) continue;
      for (std::string_view rest = erasures.entry().data; !rest.empty();
           rest.remove_prefix(sizeof(format::ErasedRow))) {
        const auto row = from_bytes<format::ErasedRow>(rest);
        trails_.push_back({revision, {row.revision(), row.ordinal()}, row.keeps_image() != 0});
        follow_last_trail();
      }
    }
  }

  void search(Index& index, const Line& line, bool is_own, const std::string& scratch) {
    if (trails_.empty() || line.bases.empty()) return;
    std::optional<Revision> shared = is_own ? std::optional(line.tip.revision) : std::nullopt;
    for (const Base& base : std::views::reverse(line.bases)) {
      const Scratch room(scratch, source_.location().path);
      const Revision end = line.end_of(base);
      LineReader(index, line).assemble(base, end, room.copy());
      const auto copy = Engine::open(room.copy(), {.read_only = true}, {});
      if (!shared) shared = last_shared(*copy, end);
      if (shared) search_copy(*copy, std::min(*shared, end));
    }
    has_other_history_ |= !is_own && shared < line.reach_of(line.bases.back());
    most_shared_ = std::max(most_shared_, shared);
    least_shared_ = std::min(least_shared_, shared.value_or(0));
  }

  std::vector<ForgottenRows> result() const {
    std::map<Space, ForgottenRows> tables;
    for (const Trail& trail : trails_) {
      // A line that has the erasure's record has carried it out.
      if (trail.erasure <= most_shared_ || trail.last == no_erased_change) continue;
      if (!trail.is_found && !is_absent(trail)) refuse(trail);
      if (trail.key.empty()) continue;
      const Space table = space_of(trail.key);
      tables.try_emplace(table, ForgottenRows{table})
          .first->second.add(trail.key, trail.kept_image);
    }
    const auto found = std::views::values(tables);
    return {found.begin(), found.end()};
  }

  /// An erasure whose key was not found, although the archive may have it: in a line that went
  /// another way, or from before all that the database still had.
  std::optional<Revision> erasure_in_doubt() const {
    const auto trail = std::ranges::find_if(trails_, [this](const Trail& one) {
      return one.erasure > most_shared_ && !one.is_found &&
             (has_other_history_ || one.last == no_erased_change);
    });
    return trail != trails_.end() ? std::optional(trail->erasure) : std::nullopt;
  }

 private:
  /// An erased change keeps its link to the one before.
  void follow_last_trail() {
    Trail& trail = trails_.back();
    for (Link link = trail.last; link.revision != 0;) {
      trails_by_link_.emplace(link, trails_.size() - 1);
      trail.broken_at = link.revision;
      if (link.revision <= state_.head.floor) return;
      const FoundRecord found = find_record(source_, state_, link.revision);
      const format::Record& record = record_in(found.frame().record);
      if (record.first_revision()) return;
      const format::Change& change = *record.changes()->Get(link.ordinal);
      if (change.fate() == format::Fate::expired) return;
      if (has_image(change)) note_change(*state_.catalog, change, link, link);
      link = change_before(state_.view, change, link);
    }
    trail.broken_at = 0;
  }

  std::optional<Revision> last_shared(Engine& copy, Revision end) {
    const State there = copy.published_state();
    const auto agrees = [&](Revision revision) {
      const auto chain = chain_at(source_, state_, revision);
      return chain && chain == chain_at(copy, there, revision);
    };
    const Revision low = std::max(state_.head.floor, there.head.floor);
    const Revision high = std::min(state_.head.revision, end);
    if (low > high) return std::nullopt;
    if (agrees(high)) return high;
    const Revision last = last_revision_between(
        source_, state_, low, high,
        [&](const Frame& frame) { return agrees(record_in(frame.record).revision()); });
    return agrees(last) ? std::optional(last) : std::nullopt;
  }

  /// A link means the same in the copy as in the source if it is no later than `shared`.
  void search_copy(Engine& copy, Revision shared) {
    const State there = copy.published_state();
    walk_log(copy, there, there.head.floor, there.head.revision,
             [&](const Frame& frame, const auto&) {
               for_each_change_in(record_in(frame.record), [&](const auto& change, Link link) {
                 for (const Link named : {link, link_before(change)}) {
                   if (named.revision <= shared) note_change(*there.catalog, change, link, named);
                 }
               });
               return true;
             });
    for (const StoredTable& table : there.catalog->tables_in_history()) {
      for (StoreCursor rows(there.view, KeyRange::starting_with(table.space)); rows.valid();
           rows.advance()) {
        const Entry row = rows.entry();
        if (row.modified <= shared) note({row.modified, row.ordinal}, rows.key(), row.data);
      }
    }
  }

  /// `change` is at `link`, and `named` is that or the change before it.
  void note_change(const Catalog& catalog, const format::Change& change, Link link, Link named) {
    if (!trails_by_link_.contains(named)) return;
    std::string key;
    if (has_image(change)) {
      const StoredTable& table = catalog.table_in(change.table_id());
      row_key(table, changed_row(change, table), key);
    }
    note(named, key, view_of(named == link ? change.after() : change.before()));
  }

  /// `image` is what the change at `link` made of the row.
  void note(Link link, std::string_view key, std::string_view image) {
    for (auto [at, end] = trails_by_link_.equal_range(link); at != end; ++at) {
      Trail& trail = trails_[at->second];
      trail.is_found = true;
      if (!key.empty()) trail.key = key;
      if (trail.keeps_image && link == trail.last && !image.empty()) trail.kept_image = image;
    }
  }

  /// Whether the search would have found the row if the archive had it.
  bool is_absent(const Trail& trail) const {
    return trail.broken_at == 0 ? most_shared_.has_value() : trail.broken_at <= least_shared_;
  }

  [[noreturn]] static void refuse(const Trail& trail) {
    throw Error(ErrorCode::other_history,
                fmt::format("nothing was archived, because this archive may hold what the erasure "
                            "at revision {} took, and it can no longer be told which rows those "
                            "were: archive to a new target, and then delete this one",
                            trail.erasure));
  }

  Engine& source_;
  const State state_;
  std::vector<Trail> trails_;
  std::multimap<Link, std::size_t> trails_by_link_;
  /// How far the lines that were searched have the source's history.
  std::optional<Revision> most_shared_;
  Revision least_shared_ = UINT64_MAX;
  bool has_other_history_ = false;
};

}  // namespace

std::vector<ForgottenRows> trace_erasures(Index& index, Engine& source,
                                          const std::vector<OwedErasure>& owed,
                                          const ArchiveOptions& options) {
  const Lines& lines = index.lines;
  if (files_of(lines).empty()) return {};
  Tracer tracer(source);
  tracer.add_erasures(lines.back().erasure, owed);
  for (const Line& line : lines)
    tracer.search(index, line, &line == &lines.back(), options.scratch);
  std::vector<ForgottenRows> rows = tracer.result();
  if (const auto erasure = tracer.erasure_in_doubt(); erasure && options.on_notice) {
    options.on_notice(fmt::format(
        "the keys that the erasure at revision {} took are no longer known, and the archive may "
        "still have rows with them: forget those keys again to erase them there too",
        *erasure));
  }
  return rows;
}

}  // namespace wakedb::detail::archiving
