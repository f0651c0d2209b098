#include "history/record_finder.h"

#include <fmt/format.h>

#include "os/bytes.h"
#include "txn/positions.h"

namespace wakedb::detail {
namespace {

/// The last record, at or before `revision`, whose place is known.
std::optional<std::pair<Revision, Place>> nearest_mark(const State& state, Revision revision) {
  if (revision == state.head.revision) return {{revision, state.head.record_place}};
  const StoreCursor marks(state.view,
                          {make_key(spaces::marks), revision_key(spaces::marks, revision + 1)},
                          Direction::backward);
  if (!marks.valid()) return std::nullopt;
  return {{revision_in(marks.key()), from_bytes<Place>(marks.entry().data)}};
}

/// Empty if it turns out to be packed.
std::optional<FoundRecord> find_in_segments(Segments& segments, const State& state,
                                            Revision revision) {
  const auto mark = nearest_mark(state, revision);
  if (!mark) return std::nullopt;
  auto [passing, place] = *mark;
  // Records follow one another without gaps, so those before the wanted one need only be counted.
  for (FrameReader frames(segments, place);;) {
    const Frame frame = frames.skim(passing);
    if (frame.storage) return std::nullopt;
    if (frame.record.empty() || passing++ < revision) continue;
    if (!frame.intact()) report_bad_frame(*frames.segment(), frame.place, revision);
    return {{frame, frames.segment()}};
  }
}

[[noreturn]] void report_lost_record(Segments& segments, Revision revision) {
  // A file that cannot be read says so.
  for (const Place start : segments.list()) segments.map(start);
  if (const auto packs = segments.packs();
      !packs->empty() && revision < packs->back().pack->last_revision) {
    throw Error(ErrorCode::damaged,
                fmt::format("the log is damaged: no file in {} holds revision {}{}",
                            segments.directory(), revision, after_damaged_log));
  }
  report_damaged_tables(fmt::format(
      "the tables are damaged: they do not say where the log has revision {}", revision));
}

}  // namespace

FoundRecord find_record(Engine& engine, const State& state, Revision revision,
                        std::optional<std::uint32_t> only) {
  check_readable(state.head, revision);
  Segments& segments = engine.segments();
  try {
    auto packed = pack_with(segments, revision);
    if (!packed) {
      if (auto found = find_in_segments(segments, state, revision)) return std::move(*found);
      packed = pack_with(segments, revision, true);
    }
    if (!packed) report_lost_record(segments, revision);
    PackReader frames(packed->pack);
    frames.seek_revision(revision);
    return {frames.read(only), std::move(packed)};
  } catch (const Error& error) {
    if (error.code() == ErrorCode::damaged) blame_trim(engine, revision);
    throw;
  }
}

std::shared_ptr<const Segment> pack_with(Segments& segments, Revision revision, bool afresh) {
  while (true) {
    const std::uint32_t generation = segments.generation();
    const auto packs = segments.packs(afresh);
    const auto listed = std::ranges::lower_bound(
        *packs, revision, {}, [](const LogFile& file) { return file.pack->last_revision; });
    if (listed != packs->end()) {
      auto found = segments.containing(listed->start);
      if (found->pack && found->pack->summary().first_revision <= revision &&
          revision <= found->pack->summary().last_revision) {
        return found;
      }
    }
    // A list that was made while packs were being joined may lack one.
    if (segments.generation() == generation) return nullptr;
  }
}

const format::Change& linked_change(const format::Record& record, std::uint32_t ordinal) {
  const auto* changes = record.changes();
  const format::Change* change =
      changes != nullptr && ordinal < changes->size() ? changes->Get(ordinal) : nullptr;
  if (record.first_revision() || (change != nullptr && change->fate() == format::Fate::expired)) {
    throw Error(ErrorCode::trimmed,
                fmt::format("a change of revision {} left the log while it was being read",
                            record.revision()),
                record.revision());
  }
  if (change == nullptr || change->previous_revision() >= record.revision()) {
    throw Error(ErrorCode::damaged,
                fmt::format("the log is damaged at revision {}: a row's history breaks off there; "
                            "run `wakedb verify` to find the cause",
                            record.revision()));
  }
  return *change;
}

Revision last_revision_between(Engine& engine, const State& state, Revision low, Revision high,
                               const std::function<bool(const Frame&)>& test) {
  while (low < high) {
    const Revision middle = high - (high - low) / 2;
    const FoundRecord found = find_record(engine, state, middle, no_change);
    if (test(found.frame())) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

void blame_trim(Engine& engine, Revision after) {
  const Revision floor = engine.published_state().head.floor;
  if (after < floor) report_trimmed(after, floor);
}

}  // namespace wakedb::detail
