#include "archive/line_files.h"

#include <fmt/format.h>
#include <wakedb/replica.h>

#include <algorithm>

#include "archive/image.h"
#include "archive/run_frame.h"
#include "copy/bookkeeping_copy.h"
#include "copy/owed_erasures.h"
#include "handle.h"
#include "os/bytes.h"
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

}  // namespace

std::string LineReader::fetch(const std::string& file) {
  if (auto content = index_.get(file)) return std::move(*content);
  index_.reload();
  if (!files_of(index_.lines).contains(file)) throw Replaced();
  throw Error(ErrorCode::damaged,
              fmt::format("the archive's file {} is missing or damaged: restore to a point that "
                          "does not need it, or remove it and run the archiver",
                          file));
}

/// Runs are joined all the time, so a long restore must go on with whichever has the revision.
std::string LineReader::fetch_run_after(Revision revision) {
  while (const Run* run = line_.run_after(revision)) {
    try {
      return fetch(run->file);
    } catch (const Replaced&) {
      const auto line = std::ranges::find(index_.lines, line_.number, &Line::number);
      // The runs that an erasure leaves need not fit the rows that were read before it.
      if (line == index_.lines.end() || line->rewrites != line_.rewrites) throw;
      line_ = *line;
    }
  }
  throw Replaced();
}

void LineReader::unpack(const Base& base, const std::string& path) {
  auto file = base.files.begin();
  read_image([&] { return file == base.files.end() ? std::string() : fetch(*file++); }, path);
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
            .time = state.head.time_microseconds};
  write_image(backup, [&](std::string_view part) {
    base.files.push_back(index.put("base", part));
    base.content_bytes += part.size();
    index.unlisted.insert(base.files.back());
    after_part();
  });
  return base;
}

}  // namespace wakedb::detail::archiving
