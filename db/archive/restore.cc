#include <fmt/format.h>
#include <wakedb/admin.h>
#include <wakedb/archive.h>

#include <algorithm>

#include "archive/image.h"
#include "archive/line_files.h"
#include "archive/run_frame.h"
#include "archive/scratch.h"
#include "copy/owed_erasures.h"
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
  throw Error(ErrorCode::not_found, fmt::format("the archive has no {}{}", wanted, ranges));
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

/// One try at a restore. It builds the database in a scratch directory, and copies it from there.
class Restorer {
 public:
  Restorer(Index& index, const RestoreOptions& options, const std::string& target)
      : index_(index),
        options_(options),
        target_(target),
        line_(line_to_restore(index, options)),
        reader_(index, line_),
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
    reader_.unpack(base, unpacked.copy());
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
    const std::int64_t wanted = time.time_since_epoch().count();
    std::optional<Revision> found;
    for (const Base& base : line_.bases) {
      if (base.time <= wanted) found = base.revision;
    }
    const auto run = std::find_if(line_.runs.rbegin(), line_.runs.rend(),
                                  [&](const Run& each) { return each.earliest_time <= wanted; });
    const std::string content = run == line_.runs.rend() ? std::string() : reader_.fetch(run->file);
    for (Fields frames(content); !frames.done();) {
      const RunFrame frame = RunFrame::read(frames);
      if (frame.time <= wanted) found = std::max(found.value_or(0), frame.revision);
    }
    // Where no run goes on, only the next base can tell what else had happened by then.
    const auto next = std::ranges::find_if(
        line_.bases, [&](const Base& base) { return !found || base.revision > *found; });
    const bool runs_tell = found && line_.run_after(*found) != nullptr;
    if (!runs_tell && next != line_.bases.end()) return replay_base(*next, time);
    if (!found) refuse_restore(index_.lines, "base for that time");
    restore_to(*found);
  }

  void restore_to(Revision revision) {
    const Base* base = line_.base_for(revision);
    if (base == nullptr) {
      refuse_restore(index_.lines, fmt::format("revision {} in line {}", revision, line_.number));
    }
    if (revision < base->revision || base->is_rewritten()) return replay_base(*base, revision);
    reader_.assemble(*base, revision, room_.copy());
  }

  Index& index_;
  const RestoreOptions& options_;
  const std::string& target_;
  const Line line_;
  LineReader reader_;
  const Scratch room_;
};

}  // namespace
}  // namespace detail::archiving

Revision restore(ArchiveStore& store, const std::string& target, const RestoreOptions& options) {
  detail::archiving::Index index(store);
  index.require_lines();
  detail::archiving::check_vacant(target);
  while (true) {
    try {
      return detail::archiving::Restorer(index, options, target).run();
    } catch (const detail::archiving::Replaced&) {
      index.reload();
    }
  }
}

}  // namespace wakedb
