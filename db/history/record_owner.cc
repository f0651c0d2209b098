#include "history/record_owner.h"

#include "history/record_edit.h"

namespace wakedb::detail {

KeptRecord readable_record(const Frame& frame, const std::shared_ptr<const Segment>& segment,
                           const Horizon& horizon) {
  const FateOf fate_of = [&](const format::Change& change, Link link) {
    return horizon.has_expired(change, link.revision) ? format::Fate::expired : format::Fate::kept;
  };
  const Outcome outcome = outcome_for(record_in(frame.record), fate_of);
  if (outcome == Outcome::untouched) return {frame.record, keeper_of(frame, segment)};
  const auto builder = std::make_shared<flatbuffers::FlatBufferBuilder>(128);
  return {outcome == Outcome::gone ? StandIn(frame).encode(*builder)
                                   : edit_record(*builder, frame, fate_of),
          builder};
}

}  // namespace wakedb::detail
