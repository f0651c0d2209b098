#include "history/trim.h"

#include <fmt/format.h>
#include <wakedb/detail/in_quotes.h>
#include <wakedb/limits.h>

#include "history/packer.h"
#include "history/record_finder.h"
#include "txn/consumer_keys.h"
#include "txn/positions.h"

namespace wakedb::detail {
namespace {

/// Returns where the log must be synced to before the floor may be acted on.
Place log_floor(Engine& engine, Engine::Writer& writer, Revision through,
                const TrimOptions& options) {
  const State& state = writer.state();
  if (through <= state.head.floor) return state.head.end;
  check_reached(state.head, through);
  if (const auto slowest = slowest_consumer(state);
      !options.force && slowest && slowest->position.revision < through) {
    throw Error(ErrorCode::conflict,
                fmt::format("consumer {} has read only through revision {}: wait for it, drop it, "
                            "or force the trim",
                            in_quotes(slowest->name), slowest->position.revision));
  }
  // The floor's own record is kept, for its time and its link in the chain.
  const Place floor_place = std::max(
      state.head.floor_place, find_record(engine, state, through, no_change).segment()->start);

  flatbuffers::FlatBufferBuilder builder;
  encode_trim(builder, through, floor_place, engine.location().clock.now(), options.actor);
  return writer.append({.bookkeeping = view_of(builder)}, LogWriter::Space::reserved);
}

}  // namespace

bool raise_floor(Engine& engine, Revision through, const TrimOptions& options,
                 const std::function<bool(const State&)>& is_wanted) {
  if (options.actor.size() > limits::trim_actor_bytes) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("the actor of a trim may have {} bytes", limits::trim_actor_bytes));
  }
  Place end = 0;
  Revision floor = 0;
  try {
    // Not paced like other writes, since this is what makes room when folds fail for lack of it.
    Engine::Writer writer(engine);
    if (is_wanted && !is_wanted(writer.state())) return false;
    end = writer.state().head.end;
    floor = std::max(through, writer.state().head.floor);
    end = log_floor(engine, writer, through, options);
  } catch (const Error&) {
    // The refusal may rest on commits that a crash could still take back.
    engine.settle(end);
    throw;
  }
  engine.syncer().sync_through(end);
  raise_to(engine.control().floor, floor);
  engine.control().on_record.wake();
  return true;
}

Trimmed trim(Engine& engine, Revision through, const TrimOptions& options) {
  // Once the trim is in the log, any handle's background thread may be first to remove a segment.
  auto gone = engine.segments().disk_bytes();
  raise_floor(engine, through, options);
  // Removing what is already folded comes first, as it may be what gives the fold room.
  remove_trimmed_segments(engine);
  if (engine.errors().attempt(BackgroundTask::fold, [&] { engine.folds().fold(); })) {
    remove_trimmed_segments(engine);
  }
  // Later files may have gone into a pack meanwhile.
  gone.erase(gone.lower_bound(engine.segments().list().at(0)), gone.end());
  Trimmed result{.floor = engine.control().floor};
  for (const auto& [start, bytes] : gone) result.freed_bytes += bytes;
  return result;
}

void encode_trim(flatbuffers::FlatBufferBuilder& builder, Revision floor, Place floor_place,
                 Time time, std::string_view actor) {
  const auto logged = format::CreateTrim(builder, floor, floor_place,
                                         time.time_since_epoch().count(), add_text(builder, actor));
  format::BookkeepingBuilder bookkeeping(builder);
  bookkeeping.add_trim(logged);
  builder.Finish(bookkeeping.Finish());
}

void remove_trimmed_segments(Engine& engine) {
  Control& control = engine.control();
  Place needed_from = 0;
  {
    const State state = engine.published_state();
    // Under Durability::buffered, a published trim could still be lost.
    engine.syncer().sync_through(state.head.end);
    raise_to(control.floor, state.head.floor);
    raise_to(control.floor_place, state.head.floor_place);
    control.on_record.wake();
    needed_from = std::min(state.head.floor_place, state.view.checkpoint->head().end);
  }
  remove_files_before(engine, needed_from);
}

std::optional<ConsumerPosition> slowest_consumer(const State& state) {
  std::optional<ConsumerPosition> slowest;
  for (ConsumerPosition& consumer : consumers_in(state.view)) {
    const Revision revision = consumer.position.revision;
    if (revision >= state.head.floor && (!slowest || revision < slowest->position.revision)) {
      slowest = std::move(consumer);
    }
  }
  return slowest;
}

}  // namespace wakedb::detail
