#pragma once

#include <optional>
#include <set>
#include <string>

#include "log/record.h"
#include "txn/settings.h"

// A consumer that commits its position together with rows counts on the two staying together, but
// only records reach other copies of a history. So from its first such commit a consumer is
// *shared*: every change to its position and notes also goes into a record. A change that comes
// with no rows is marked as *unshared* meanwhile, and goes into the next record that changes rows,
// whoever writes that. Thus each copy has, at each such record, what the original had.
namespace wakedb::detail {

using SharedConsumers =
    flatbuffers::Offset<flatbuffers::Vector<flatbuffers::Offset<format::SharedConsumer>>>;

/// For a commit that changes rows: adds to its record the state of the consumers that it `touched`
/// and, with `has_marks`, of those that are marked. It updates `settings` to match. Null if there
/// are none.
SharedConsumers share_consumers(flatbuffers::FlatBufferBuilder& record, Settings& settings,
                                const std::set<std::string>& touched, bool has_marks);

/// For a commit that changes no rows: marks what it changes of shared consumers, and returns the
/// name of one of them if there are any.
std::optional<std::string> mark_unshared(Settings& settings);

/// For a copy that takes a record: makes `settings` bring its consumers into line. They view it.
void adopt_shared_consumers(const format::Record& record, Settings& settings);

}  // namespace wakedb::detail
