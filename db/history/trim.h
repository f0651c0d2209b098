#pragma once

#include <wakedb/position.h>
#include <wakedb/retention.h>

#include <cstdint>
#include <functional>
#include <optional>

#include "txn/engine.h"

namespace wakedb::detail {

/// See Database::trim.
Trimmed trim(Engine& engine, Revision through, const TrimOptions& options);

/// The first half of that, after which the history is unreadable. It frees no space. Returns false,
/// having done nothing, if `is_wanted` says so under the writer lock.
bool raise_floor(Engine& engine, Revision through, const TrimOptions& options,
                 const std::function<bool(const State&)>& is_wanted = {});

/// Finishes `builder` as the bookkeeping that logs a trim.
void encode_trim(flatbuffers::FlatBufferBuilder& builder, Revision floor, Place floor_place,
                 Time time, std::string_view actor);

/// Removes the segments that lie wholly below both the floor and the checkpoint. A trim does this,
/// unless it is cut short or its fold fails.
void remove_trimmed_segments(Engine& engine);

/// The consumer that is furthest behind, leaving out those that a trim has already passed.
std::optional<ConsumerPosition> slowest_consumer(const State& state);

}  // namespace wakedb::detail
