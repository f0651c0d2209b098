#include <fmt/format.h>
#include <wakedb/admin.h>
#include <wakedb/archive.h>
#include <wakedb/replica.h>

#include <algorithm>

#include "archive/image.h"
#include "archive/index.h"
#include "archive/run_frame.h"
#include "archive/scratch.h"
#include "copy/bookkeeping_copy.h"
#include "handle.h"
#include "os/bytes.h"

namespace wakedb {
namespace detail::archiving {
namespace {

/// The archive no longer has something that the restore had counted on, so it must begin again.
class Replaced : public std::exception {};

/// Such a handle neither trims nor lets anything expire.
Database open_without_chores(const std::string& path) {
  return Handle::wrap(Engine::open(path, {.durability = Durability::buffered}, {}));
}

/// Sets the position of each archive's consumer, and its note if one is given.
void set_archive_consumers(const Database& database, Position position,
                           const std::optional<Origin>& origin) {
  const Snapshot now = database.snapshot();
  database.write({}, [&](WriteTxn& txn) {
    for (const ConsumerPosition& consumer : now.consumers()) {
      if (!now.note(consumer.name, Origin::note)) continue;
      txn.set_consumer_position(consumer.name, position);
      if (origin) txn.set_note(consumer.name, Origin::note, bytes_of(*origin));
    }
  });
}

/// One try at a restore. It builds the database in a scratch directory, and copies it from there.
class Restorer {
 public:
  Restorer(Index& index, const RestoreOptions& options, const std::string& target)
      : index_(index), options_(options), target_(target), room_(options.scratch, target) {
    index_.require_lines();
    take_line(options.line.value_or(index_.lines.back().number));
  }

  Revision run() {
    const Revision end =
        line_.bases.empty() ? line_.tip.revision : line_.reach_from(line_.bases.back().revision);
    const RevisionOrTime to = options_.to.value_or(end);
    const Revision revision = to.time() ? restore_time(*to.time()) : restore_to(*to.revision());
    const Database made = open_without_chores(target_);
    const Snapshot now = made.snapshot();
    set_archive_consumers(made, now.position(),
                          Origin{Handle::engine_of(made).location().database_id, line_.database_id,
                                 now.last_erasure()});
    made.close();
    return revision;
  }

 private:
  void take_line(std::uint64_t number) {
    const auto line = std::ranges::find(index_.lines, number, &Line::number);
    if (line == index_.lines.end()) refuse(fmt::format("line {}", number));
    line_ = *line;
  }

  [[noreturn]] void refuse(std::string_view wanted) const {
    std::string ranges;
    for (const ArchivedRange& range : ranges_of(index_.lines)) {
      ranges += fmt::format("{} revisions {} to {} in line {}", ranges.empty() ? "; it has" : ",",
                            range.first, range.last, range.line);
    }
    throw Error(ErrorCode::not_found, fmt::format("the archive has no {}{}", wanted, ranges));
  }

  /// Throws Replaced if an archiver has joined or pruned it.
  std::string fetch(const std::string& file) {
    if (auto content = index_.get(file)) return std::move(*content);
    index_.reload();
    if (!files_of(index_.lines).contains(file)) throw Replaced();
    throw Error(ErrorCode::damaged, fmt::format("the archive's file {} is missing or damaged: "
                                                "restore to a point that does not need it",
                                                file));
  }

  /// Runs are joined all the time, so a long restore must go on with whichever has the revision.
  std::string fetch_run_after(Revision revision) {
    while (const Run* run = line_.run_after(revision)) {
      try {
        return fetch(run->file);
      } catch (const Replaced&) {
        if (std::ranges::count(index_.lines, line_.number, &Line::number) == 0) throw;
        take_line(line_.number);
      }
    }
    throw Replaced();
  }

  void unpack(const Base& base) {
    auto file = base.files.begin();
    read_image([&] { return file == base.files.end() ? std::string() : fetch(*file++); },
               room_.copy());
  }

  Revision replay_base(const Base& base, RevisionOrTime to) {
    unpack(base);
    // The base has aged, so its history would be overdue if no consumer held it back.
    const Database copy = open_without_chores(room_.copy());
    set_archive_consumers(copy, copy.read_log(copy.snapshot().floor()).position(), std::nullopt);
    copy.close();
    return replay(room_.copy(), target_, {.to = to});
  }

  Revision restore_time(Time time) {
    const std::int64_t wanted = time.time_since_epoch().count();
    std::optional<Revision> found;
    for (const Base& base : line_.bases) {
      if (base.time <= wanted) found = base.revision;
    }
    const auto run = std::find_if(line_.runs.rbegin(), line_.runs.rend(),
                                  [&](const Run& each) { return each.earliest_time <= wanted; });
    const std::string content = run == line_.runs.rend() ? std::string() : fetch(run->file);
    for (Fields frames(content); !frames.done();) {
      const RunFrame frame = RunFrame::read(frames);
      if (frame.time <= wanted) found = std::max(found.value_or(0), frame.revision);
    }
    // Where no run goes on, only the next base can tell what else had happened by then.
    const auto next = std::ranges::find_if(
        line_.bases, [&](const Base& base) { return !found || base.revision > *found; });
    const bool runs_tell = found && line_.run_after(*found) != nullptr;
    if (!runs_tell && next != line_.bases.end()) return replay_base(*next, time);
    if (!found) refuse("base for that time");
    return restore_to(*found);
  }

  Revision restore_to(Revision revision) {
    const Base* base = line_.base_for(revision);
    if (base == nullptr) refuse(fmt::format("revision {} in line {}", revision, line_.number));
    if (revision < base->revision) return replay_base(*base, revision);
    unpack(*base);
    Revision reached = base->revision;
    const Database copy = open_without_chores(room_.copy());
    // The bookkeeping that follows the last record is in the next run, or else in the tail.
    for (bool more = true; more && (reached < revision || line_.run_after(reached) != nullptr);) {
      more = append_run(copy, fetch_run_after(reached), reached, revision);
    }
    if (reached == line_.tip.revision && !line_.tail.empty()) {
      copy_bookkeeping(line_.tail, false, Handle::engine_of(copy));
    }
    copy.close();
    return backup(room_.copy(), target_);
  }

  /// Appends what follows the record of `reached`. False once it meets a record after `last`.
  static bool append_run(const Database& copy, const std::string& content, Revision& reached,
                         Revision last) {
    Engine& engine = Handle::engine_of(copy);
    for (Fields frames(content); !frames.done();) {
      const RunFrame frame = RunFrame::read(frames);
      if (frame.revision <= reached) continue;
      if (!frame.earlier_bookkeeping.empty()) {
        copy_bookkeeping(frame.earlier_bookkeeping, false, engine);
      }
      if (reached == last) return false;
      // Only a writer sees what is not published yet.
      const std::string record = frame.record(Engine::Writer(engine).state().view);
      append_record(copy, record);
      reached = frame.revision;
      if (!frame.bookkeeping.empty()) copy_bookkeeping(frame.bookkeeping, false, engine);
    }
    return true;
  }

  Index& index_;
  const RestoreOptions& options_;
  const std::string& target_;
  const Scratch room_;
  Line line_;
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
