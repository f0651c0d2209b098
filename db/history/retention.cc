#include "history/retention.h"

#include <algorithm>
#include <ranges>

#include "history/clock_watch.h"
#include "history/despite_trims.h"
#include "history/record_finder.h"
#include "history/stored_setting.h"
#include "history/time_search.h"
#include "history/trim.h"
#include "os/bytes.h"

namespace wakedb::detail {
namespace {

std::string policy_key() { return make_key(spaces::settings, retention_setting); }

/// The place after which the log takes `bytes` of the disk, or 0. A pack counts as evenly filled.
Place place_followed_by(Engine& engine, const State& state, std::uint64_t bytes) {
  Place place = state.head.end;
  const auto packs = engine.segments().packs();
  for (const LogFile& pack : std::views::reverse(*packs)) {
    if (pack.end > place) continue;
    if (place - pack.end >= bytes) break;
    bytes -= place - pack.end;
    if (bytes <= pack.disk_bytes) {
      const double share = static_cast<double>(bytes) / static_cast<double>(pack.disk_bytes);
      return pack.end - static_cast<Place>(share * static_cast<double>(pack.end - pack.start));
    }
    bytes -= pack.disk_bytes;
    place = pack.start;
  }
  return place - std::min(place, bytes);
}

/// The last revision that at least `bytes` of log have followed, or else the floor.
Revision last_followed_by(Engine& engine, const State& state, std::uint64_t bytes) {
  const Place place = place_followed_by(engine, state, bytes);
  if (place <= state.head.floor_place) return state.head.floor;
  return last_revision_between(engine, state, state.head.floor, state.head.revision,
                               [&](const Frame& frame) { return frame.place <= place; });
}

std::string watch_key() { return make_key(spaces::settings, clock_setting); }

/// The stored value begins with the id of the database that it was stored in. A copy has another.
constexpr std::size_t watch_owner_bytes = sizeof(Location::database_id);

bool is_own_watch(Engine& engine, const Entry& stored) {
  return stored.data.starts_with(bytes_of(engine.location().database_id));
}

/// Brings the stored watch up to the present, and says whether it should be stored again.
std::pair<ClockWatch, bool> present_watch(Engine& engine, const State& state) {
  const auto now = ClockWatch::Reading::of(engine.location().clock);
  if (const auto stored = state.view.find(watch_key())) {
    ClockWatch watch(stored->data.substr(watch_owner_bytes));
    const bool changed = watch.observe(now);
    return {std::move(watch), changed || !is_own_watch(engine, *stored)};
  }
  // So far only the last commit bears witness to the time.
  const Time last = time_from(state.head.time_microseconds);
  const bool leapt = time_between(last, now.time) > longest_quiet_time;
  ClockWatch watch({leapt ? std::max(last, Time()) : now.time, now.steady});
  watch.observe(now);
  return {std::move(watch), true};
}

void store_watch(Engine& engine) {
  store_setting(engine, watch_key(), LogWriter::Space::position, [&](const State& state) {
    const auto [watch, changed] = present_watch(engine, state);
    const std::string owner(bytes_of(engine.location().database_id));
    return changed ? std::optional(owner + watch.encode()) : std::nullopt;
  });
}

}  // namespace

std::optional<ClockWatch> running_watch(Engine& engine, const State& state) {
  const auto stored = state.view.find(watch_key());
  if (!stored || !is_own_watch(engine, *stored)) return std::nullopt;
  return present_watch(engine, state).first;
}

ClockWatch watch_clock(Engine& engine, const State& state) {
  auto [watch, changed] = present_watch(engine, state);
  try {
    if (changed) store_watch(engine);
  } catch (const Error& error) {
    // A trim may be what makes room. Until the watch is stored, a leap merely does not last.
    if (error.code() != ErrorCode::no_space) throw;
  }
  return std::move(watch);
}

Revision last_older_than(Engine& engine, const State& state, const ClockWatch& watch,
                         std::chrono::seconds age, std::chrono::seconds grace) {
  // No history is older, and much more would overflow.
  age = std::min<std::chrono::seconds>(age, std::chrono::years(100000)) + grace;
  const auto now = std::chrono::floor<std::chrono::seconds>(watch.believed(age));
  return last_surely_made_by(engine, state, now - age, engine.location().clock.now());
}

RetentionPolicy stored_policy(const StoreView& view) {
  RetentionPolicy policy;
  const auto entry = view.find(policy_key());
  if (!entry) return policy;
  const auto& stored = *flatbuffers::GetRoot<format::Retention>(entry->data.data());
  if (const auto age = stored.max_age_seconds()) policy.max_age = std::chrono::seconds(*age);
  policy.max_bytes = stored.max_bytes();
  policy.cap_bytes = stored.cap_bytes();
  return policy;
}

std::uint64_t small_part_of(const RetentionPolicy& policy) {
  return policy.max_bytes.value_or(policy.cap_bytes.value_or(UINT64_MAX)) / 8;
}

void store_policy(Engine& engine, const RetentionPolicy& policy) {
  if (policy.max_age && policy.max_age->count() < 0) {
    throw Error(ErrorCode::invalid_argument, "a retention policy's age may not be negative");
  }
  if (policy.max_bytes && policy.cap_bytes && *policy.cap_bytes < *policy.max_bytes) {
    throw Error(ErrorCode::invalid_argument, "a retention policy's cap may not be below its size");
  }
  flatbuffers::FlatBufferBuilder value;
  format::RetentionBuilder stored(value);
  if (policy.max_age) stored.add_max_age_seconds(policy.max_age->count());
  if (policy.max_bytes) stored.add_max_bytes(*policy.max_bytes);
  if (policy.cap_bytes) stored.add_cap_bytes(*policy.cap_bytes);
  value.Finish(stored.Finish());
  store_setting(engine, policy_key(), LogWriter::Space::reserved,
                [&](const State&) { return std::string(view_of(value)); });
}

namespace {

void trim_by_policy(Engine& engine) {
  Revision aged = 0;
  Revision through = 0;
  TrimOptions options{.actor = "retention policy"};
  RetentionPolicy policy;
  {
    const State state = engine.published_state();
    const Head& head = state.head;
    if (head.floor_place > 0) {
      const std::vector<Place> starts = engine.segments().list();
      if (starts.size() > 1 && starts[1] <= head.floor_place) remove_trimmed_segments(engine);
    }
    policy = stored_policy(state.view);
    engine.folds().limit_wait(small_part_of(policy));
    if (policy.max_age) {
      aged = last_older_than(engine, state, watch_clock(engine, state), *policy.max_age);
    }
    through =
        std::max(aged, policy.max_bytes ? last_followed_by(engine, state, *policy.max_bytes) : 0);
    const Revision forced =
        policy.cap_bytes ? last_followed_by(engine, state, *policy.cap_bytes) : 0;
    if (std::max(through, forced) <= head.floor) return;

    if (const auto slowest = slowest_consumer(state)) {
      through = std::min(through, slowest->position.revision);
    }
    aged = std::min(aged, through);
    if (find_record(engine, state, std::max(through, forced), no_change).segment()->start >
        head.floor_place) {
      options.force = forced >= through;
      through = std::max(through, forced);
    } else if (aged > head.floor) {
      through = 0;
    } else {
      return;
    }
  }
  // Someone may just have changed the policy in order to keep this history.
  const auto still_holds = [&](const State& state) { return stored_policy(state.view) == policy; };
  if (!raise_floor(engine, through == 0 ? aged : through, options, still_holds)) return;
  // An age is a promise of what can be read, and a size only of what the disk holds.
  if (through != 0) trim(engine, through, options);
}

}  // namespace

void apply_policy(Engine& engine) {
  despite_trims(engine, [&] { trim_by_policy(engine); });
}

}  // namespace wakedb::detail
