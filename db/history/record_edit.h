#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "log/frame.h"
#include "log/record.h"

// Records with something taken out. Each result lives in the builder, which is cleared first.
namespace wakedb::detail {

/// Stands for records of which nothing is left but their place in the history.
struct StandIn {
  /// For the record of that frame, which may be a stand-in itself.
  explicit StandIn(const Frame& frame);

  /// Takes in the one that comes next, unless either must stay apart.
  bool extend(const StandIn& next);
  std::string_view encode(flatbuffers::FlatBufferBuilder& builder) const;

  Revision first_revision;
  std::uint64_t previous_chain;
  std::optional<std::int64_t> leapt_from;
  Revision revision;
  std::int64_t time;
  Revision schema_revision;
  std::optional<std::uint64_t> index;
  std::uint64_t chain;
};

/// Says what is to become of a change. One that has lost more already stays as it is.
using FateOf = std::function<format::Fate(const format::Change&, Link)>;

/// What those fates do to a record.
enum class Outcome { untouched, edited, gone };
Outcome outcome_for(const format::Record& record, const FateOf& fate_of);

/// The frame's record, with its changes after their fates, and without the state of consumers.
std::string_view edit_record(flatbuffers::FlatBufferBuilder& builder, const Frame& frame,
                             const FateOf& fate_of);

/// The record with only that one change. It is no link of the chain, and is never stored.
std::string_view excerpt_of(flatbuffers::FlatBufferBuilder& builder, const format::Record& record,
                            std::uint32_t ordinal);

}  // namespace wakedb::detail
