#include "archive/line_files.h"

#include <wakedb/replica.h>

#include <algorithm>

#include "archive/image.h"
#include "archive/run_frame.h"
#include "copy/bookkeeping_copy.h"
#include "copy/owed_erasures.h"
#include "handle.h"
#include "history/record_finder.h"
#include "os/bytes.h"
#include "txn/clock_leaps.h"
#include "txn/horizon.h"

namespace wakedb::detail::archiving {
namespace {

/// Appends what follows the record of `reached`. False once it meets a record after `last`.
bool append_run(const Database& copy, const std::string& content, Revision& reached,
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

Stamps stamps_of(Engine& engine, const State& state) {
  const Head& head = state.head;
  const FoundRecord floor = find_record(engine, state, head.floor, no_change);
  Stamps stamps{{head.floor, record_in(floor.frame().record).time()}};
  for (const ClockLeap& leap : leaps_in(state.view)) {
    if (leap.revision <= head.floor || !leap.goes_back()) continue;
    stamps.push_back({leap.revision - 1, leap.from.time_since_epoch().count()});
    stamps.push_back({leap.revision, leap.to.time_since_epoch().count()});
  }
  stamps.push_back({head.revision, head.time_microseconds});
  return stamps;
}

}  // namespace

/// Runs are joined all the time, so a long restore must go on with whichever has the revision.
std::string LineReader::fetch_run_after(Revision revision) {
  while (true) {
    const std::string file = line_.run_after(revision)->file;
    if (auto content = index_.get(file)) return std::move(*content);
    std::optional<Line> now = renew_ ? renew_() : std::nullopt;
    // The runs that an erasure leaves need not fit the rows that were read before it.
    const bool goes_on = now && now->rewrites == line_.rewrites &&
                         now->reach_from(revision) >= line_.reach_from(revision) &&
                         now->run_after(revision)->file != file;
    if (!goes_on) throw Unreadable(file);
    line_ = std::move(*now);
  }
}

void LineReader::unpack(const Base& base, const std::string& path) {
  auto file = base.files.begin();
  read_image([&] { return file == base.files.end() ? std::string() : index_.fetch(*file++); },
             path);
}

void LineReader::assemble(const Base& base, Revision revision, const std::string& path) {
  unpack(base, path);
  if (base.is_rewritten()) return;
  Revision reached = base.revision;
  const Database copy = open_without_chores(path);
  // The bookkeeping that follows the last record is in the next run, or else in the tail.
  for (bool more = true; more && (reached < revision || line_.run_after(reached) != nullptr);) {
    more = append_run(copy, fetch_run_after(reached), reached, revision);
  }
  if (reached == line_.tip.revision && !line_.tail.empty()) {
    copy_bookkeeping(line_.tail, false, Handle::engine_of(copy));
  }
  copy.close();
}

Database open_without_chores(const std::string& path, const Clock* clock) {
  return Handle::wrap(Engine::open(path, {.durability = Durability::buffered, .clock = clock}, {}));
}

void set_archive_consumers(const Database& database, Position position,
                           const std::optional<Claim>& claim) {
  const Snapshot now = database.snapshot();
  database.write({}, [&](WriteTxn& txn) {
    for (const ConsumerPosition& consumer : now.consumers()) {
      if (!now.note(consumer.name, archive_note)) continue;
      txn.set_consumer_position(consumer.name, position);
      if (claim) txn.set_note(consumer.name, archive_note, bytes_of(*claim));
    }
  });
}

void hold_all_history(const Database& database) {
  set_archive_consumers(database, database.read_log(database.snapshot().floor()).position(),
                        std::nullopt);
}

Base store_base(Index& index, const std::string& backup, const std::function<void()>& after_part) {
  const auto copy = Engine::open(backup, {.read_only = true}, {});
  const State state = copy->published_state();
  const Horizon horizon(state.view);
  Base base{.first = std::max(horizon.floor(), horizon.last_expired()),
            .revision = state.head.revision,
            .stamps = stamps_of(*copy, state)};
  write_image(backup, [&](std::string_view part) {
    base.files.push_back(index.put("base", part));
    base.content_bytes += part.size();
    index.unlisted.insert(base.files.back());
    after_part();
  });
  return base;
}

Run store_run(Index& index, std::string_view content, std::uint64_t level) {
  Run run{.content_bytes = content.size(), .level = level, .file = index.put("run", content)};
  Stamp last;
  for (Fields frames(content); !frames.done();) {
    const RunFrame frame = RunFrame::read(frames);
    const Stamp stamp{frame.revision, frame.time};
    if (run.stamps.empty()) {
      run.stamps.push_back(stamp);
    } else if (stamp.time < last.time) {
      run.stamps.insert(run.stamps.end(), {last, stamp});
    }
    last = stamp;
  }
  run.stamps.push_back(last);
  run.after = run.stamps.front().revision - 1;
  run.last = last.revision;
  return run;
}

}  // namespace wakedb::detail::archiving
