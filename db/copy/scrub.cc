#include <wakedb/admin.h>

#include <algorithm>

#include "copy/owed_erasures.h"
#include "handle.h"
#include "history/expiry.h"
#include "history/packer.h"
#include "history/retention.h"
#include "history/stored_setting.h"
#include "os/bytes.h"
#include "os/meter.h"

// Packing the whole log, and clearing every other file of what has left the history.
namespace wakedb {
namespace detail {
namespace {

std::uint64_t log_bytes_on_disk(Engine& engine) {
  std::uint64_t bytes = 0;
  for (const auto& [start, file_bytes] : engine.segments().disk_bytes()) bytes += file_bytes;
  return bytes;
}

/// Only whole and folded segments can be packed. Returns where they end.
Place close_log_so_far(Engine& engine) {
  const Place end = Engine::Writer(engine).start_segment();
  engine.syncer().sync_through(end);
  engine.folds().fold();
  return end;
}

void note_scrubbed(Engine& engine, const Scrubbed& done) {
  store_setting(engine, Scrubbed::key(), LogWriter::Space::reserved, [&](const State& state) {
    // Another handle may have got further meanwhile.
    const Scrubbed stored = Scrubbed::stored_in(state.view);
    const Scrubbed both{std::max(done.erasure, stored.erasure), std::max(done.floor, stored.floor),
                        std::max(done.expired, stored.expired)};
    return std::string(bytes_of(both));
  });
  engine.syncer().sync_through(engine.control().written);
}

void scrub(Engine& engine, Meter& meter) {
  // Another thread may have logged floors, and not published them yet.
  engine.syncer().sync_through(engine.control().written);
  const Scrubbed due = Scrubbed::due_in(engine.published_state().view);
  const bool has_remains = due != Scrubbed::stored_in(engine.published_state().view);

  const Place end = close_log_so_far(engine);
  const double log_share = has_remains ? 0.7 : 0.99;
  meter.begin(log_share, engine.published_state().head.floor_place, end);
  pack_everything(engine, end, [&](Place place) { meter.reach(place); });
  if (has_remains) {
    // Free pages, and the keys in branch pages, hold whatever the tables once did.
    meter.begin(0.99, 0, 1000);
    const ProgressFunction share = [&](double done) {
      meter.reach(static_cast<std::uint64_t>(1000 * done));
    };
    compact(engine.location().path, {.progress = share, .database = engine.options()});
    note_scrubbed(engine, due);
  }
}

}  // namespace
}  // namespace detail

Packed pack(const Database& database, const ProgressFunction& progress) {
  using namespace detail;
  Engine& engine = Handle::engine_of(database);
  engine.check_may_write();
  Packed result{.bytes_before = log_bytes_on_disk(engine)};
  engine.syncer().sync_through(engine.control().written);
  remove_unclaimed_erasures(engine);
  apply_policy(engine);
  expire_short_histories(engine);
  Meter meter(progress);
  scrub(engine, meter);
  result.bytes_after = log_bytes_on_disk(engine);
  meter.finish();
  return result;
}

}  // namespace wakedb
