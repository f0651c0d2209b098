#include <fmt/format.h>
#include <wakedb/admin.h>
#include <wakedb/archive.h>

#include <algorithm>
#include <map>

#include "archive/image.h"
#include "archive/line_files.h"
#include "archive/run_frame.h"
#include "archive/scratch.h"
#include "copy/owed_erasures.h"
#include "history/time_search.h"
#include "os/bytes.h"

namespace wakedb {
namespace detail::archiving {
namespace {

[[noreturn]] void refuse_restore(const Lines& lines, std::string_view wanted) {
  std::string ranges;
  for (const ArchivedRange& range : ranges_of(lines)) {
    ranges += fmt::format("{} revisions {} to {} in line {}", ranges.empty() ? "; it has" : ",",
                          range.first, range.last, range.line);
  }
  throw Error(ErrorCode::not_found,
              fmt::format("the archive has no {}{}{}", wanted, ranges,
                          lines.size() > 1 ? ". The option --line chooses a line" : ""));
}

/// `sound` is what is left of the line, in each index that has it.
[[noreturn]] void refuse_for_damage(const std::string& file, Revision wanted, const Lines& sound) {
  std::optional<Revision> nearest;
  for (const Line& line : sound) {
    for (const ArchivedRange& range : ranges_of({line})) {
      if (range.last < wanted) nearest = std::max(nearest.value_or(0), range.last);
    }
  }
  throw Error(
      ErrorCode::damaged,
      fmt::format("revision {} cannot be restored, because the archive's file {} is missing "
                  "or damaged: {}",
                  wanted, file,
                  nearest ? fmt::format("the last one before it that needs no such file is "
                                        "given by the option --to {}",
                                        *nearest)
                          : "no earlier revision of this line can be either"));
}

const Line& line_to_restore(const Index& index, const RestoreOptions& options) {
  index.require_lines();
  const std::uint64_t number = options.line.value_or(index.lines.back().number);
  const auto line = std::ranges::find(index.lines, number, &Line::number);
  if (line == index.lines.end()) refuse_restore(index.lines, fmt::format("line {}", number));
  return *line;
}

/// The point that was restored may lie before the archiver's first run.
void add_consumer(const Database& database, const std::string& name) {
  const Snapshot now = database.snapshot();
  if (now.consumer_position(name)) return;
  database.write({}, [&](WriteTxn& txn) {
    txn.set_consumer_position(name, now.position());
    txn.set_note(name, archive_note, bytes_of(Claim()));
  });
}

/// Whether records between two of these stamps may lie on either side of the time.
bool surround(const Stamps& stamps, std::int64_t time) {
  return std::ranges::adjacent_find(stamps, [&](const Stamp& earlier, const Stamp& later) {
           return earlier.time <= time && time < later.time;
         }) != stamps.end();
}

/// The times of as many of a line's revisions as a search for `wanted` needs.
std::map<Revision, std::int64_t> times_around(const Index& index, const Line& line,
                                              std::int64_t wanted) {
  std::map<Revision, std::int64_t> times;
  for (const Base& base : line.bases) {
    for (const Stamp& stamp : base.stamps) times[stamp.revision] = stamp.time;
  }
  for (const Run& run : line.runs) {
    for (const Stamp& stamp : run.stamps) times[stamp.revision] = stamp.time;
    if (!surround(run.stamps, wanted)) continue;
    const std::string content = index.fetch(run.file);
    for (Fields frames(content); !frames.done();) {
      const RunFrame frame = RunFrame::read(frames);
      times[frame.revision] = frame.time;
    }
  }
  return times;
}

/// One try at a restore. It builds the database in a scratch directory, and copies it from there.
class Restorer {
 public:
  /// It does without the files in `lost`, and may add to them.
  Restorer(Index& index, std::set<std::string>& lost, const RestoreOptions& options,
           const std::string& target)
      : index_(index),
        lost_(lost),
        options_(options),
        target_(target),
        line_(line_to_restore(index, options)),
        room_(options.scratch, target) {}

  Revision run() {
    Claim claim{.archive_id = line_.archive_id,
                .replaces = options_.take_over ? index_.lines.back().database_id : 0};
    const std::string consumer = index_.lines.back().consumer;
    const RevisionOrTime to = options_.to.value_or(
        line_.bases.empty() ? line_.tip.revision : line_.reach_of(line_.bases.back()));
    if (const auto time = to.time()) {
      restore_time(*time);
    } else {
      restore_to(*to.revision());
    }
    const Database made = open_without_chores(room_.copy());
    claim.erasure = made.snapshot().last_erasure();
    if (options_.take_over) add_consumer(made, consumer);
    set_archive_consumers(made, made.snapshot().position(), claim);
    made.close();
    // This is the only step that touches the target, which so appears whole or not at all.
    return backup(room_.copy(), target_);
  }

 private:
  void replay_base(const Base& base, RevisionOrTime to) {
    const Scratch unpacked(options_.scratch, target_);
    LineReader(index_, line_).unpack(base, unpacked.copy());
    const Database copy = open_without_chores(unpacked.copy());
    hold_all_history(copy);
    // The records that end a rewritten base are no part of the history, whatever their times.
    if (const auto time = to.time(); time && base.is_rewritten()) {
      to = std::min(base.revision, copy.revision_at(*time));
    }
    copy.close();
    replay(unpacked.copy(), room_.copy(), {.to = to});
  }

  void restore_time(Time time) {
    const auto times = times_around(index_, line_, time.time_since_epoch().count());
    TimeSearch search(time);
    for (const auto& [revision, stamped] : times) {
      // A head counts only if its record has a place.
      search.add({.record_place = 1, .revision = revision, .time_microseconds = stamped});
    }
    const std::optional<Head> found = search.result();
    // Unless the next revision's time is known, only a base can tell what else had happened.
    const auto next = std::ranges::find_if(
        line_.bases, [&](const Base& base) { return !found || base.revision > found->revision; });
    const bool is_certain = found && times.contains(found->revision + 1);
    if (!is_certain && next != line_.bases.end()) return replay_base(*next, time);
    if (!found) refuse_restore(index_.lines, "base for that time");
    restore_to(found->revision);
  }

  void restore_to(Revision revision) {
    if (line_.base_for(revision) == nullptr) {
      refuse_restore(index_.lines, fmt::format("revision {} in line {}", revision, line_.number));
    }
    const Line line = sound_line_with(revision);
    const Base& base = *line.base_for(revision);
    if (revision < base.revision || base.is_rewritten()) return replay_base(base, revision);
    const auto renew = [this] {
      index_.reload();
      return sound_part(index_.lines);
    };
    LineReader(index_, line, renew).assemble(base, revision, room_.copy());
  }

  /// The line as these have it, less what is lost.
  std::optional<Line> sound_part(Lines lines) const {
    drop_files(lines, lost_);
    const auto line = std::ranges::find(lines, line_.number, &Line::number);
    return line != lines.end() ? std::optional(*line) : std::nullopt;
  }

  /// A power cut at the target can lose a new file, and leave those that it was to replace.
  Line sound_line_with(Revision revision) {
    Lines versions{sound_part({line_}).value()};
    if (versions.back().base_for(revision) != nullptr) return versions.back();
    const std::set<std::string> needed = files_of({line_});
    const std::string culprit = *std::ranges::find_first_of(needed, lost_);
    std::set<std::string> seen = files_of(index_.lines);
    for (const Lines& earlier : index_.earlier_lines()) {
      const Line line = sound_part(earlier).value_or(Line());
      for (const Run& run : line.runs) {
        if (seen.insert(run.file).second && !index_.get(run.file)) lost_.insert(run.file);
      }
      versions.push_back(sound_part(earlier).value_or(Line()));
      if (versions.back().base_for(revision) != nullptr) return versions.back();
    }
    refuse_for_damage(culprit, revision, versions);
  }

  Index& index_;
  std::set<std::string>& lost_;
  const RestoreOptions& options_;
  const std::string& target_;
  const Line line_;
  const Scratch room_;
};

}  // namespace
}  // namespace detail::archiving

Revision restore(ArchiveStore& store, const std::string& target, const RestoreOptions& options) {
  detail::archiving::Index index(store);
  index.require_lines();
  detail::archiving::check_vacant(target);
  for (std::set<std::string> lost;;) {
    try {
      return detail::archiving::Restorer(index, lost, options, target).run();
    } catch (const detail::archiving::Unreadable& unreadable) {
      if (!lost.insert(unreadable.file).second) throw;
      index.reload();
    }
  }
}

}  // namespace wakedb
