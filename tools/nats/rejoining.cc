#include "nats/rejoining.h"

#include <fmt/format.h>
#include <wakedb/failover.h>
#include <wakedb/replica.h>

#include <optional>
#include <vector>

#include "nats/record_stream.h"
#include "nats/relay_state.h"

namespace wakedb::nats {
namespace {

/// Searches a stream of records for the place where a database's history leaves it.
class ForkSearch {
 public:
  ForkSearch(const Database& database, const Connection& connection, const StreamInfo& stream)
      : database_(database),
        connection_(connection),
        stream_(stream),
        floor_(database.snapshot().floor()) {}

  std::optional<Revision> last_shared() const {
    std::optional<Position> shared;
    Sequence low = stream_.first;
    for (Sequence high = stream_.last + 1; low < high;) {
      const Sequence middle = low + (high - low) / 2;
      const std::vector<Position> ends = ends_from(middle);
      if (!ends.empty() && agrees(ends.back())) {
        shared = ends.back();
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    for (const Position position : ends_from(low)) {
      if (agrees(position)) shared = position;
    }
    if (!shared || shared->revision < floor_) return std::nullopt;
    return shared->revision;
  }

 private:
  bool agrees(Position position) const {
    return position.revision < floor_ || has_position(database_, position);
  }

  /// The records that end in the first message from `at` on in which any does.
  std::vector<Position> ends_from(Sequence at) const {
    std::vector<Position> ends;
    for (; ends.empty() && at <= stream_.last; ++at) {
      const std::optional<Message> message = connection_.message_at(at);
      if (!message) continue;
      for (const RecordPart& part : parts_of(*message)) {
        if (part.mark.ends_item()) ends.push_back(part.mark.position);
      }
    }
    return ends;
  }

  const Database& database_;
  const Connection& connection_;
  const StreamInfo& stream_;
  const Revision floor_;
};

}  // namespace

Revision retire(const Database& database, const Address& address, const std::string& name,
                const Supervision& supervision) {
  const auto lock = database.lock_consumer(name, Wait::none());
  if (!lock)
    throw Error(ErrorCode::busy, fmt::format("consumer '{}' is running: stop it first", name));
  std::optional<RecordState> state;
  database.write(
      {}, [&](const WriteTxn& txn) { state = read_record_state(txn, name, address.stream); });
  const Address records = records_address(address);
  std::optional<Revision> shared;
  Retry(supervision).run([&] {
    const Connection connection(records, supervision.stop);
    const std::optional<StreamInfo> stream = connection.stream_info();
    if (!stream) throw Outage(fmt::format("there is no stream {}", records.stream));
    const Sequence epoch = read_tail(connection, stream->last).epoch;
    if (!is_replica(database) && (!state || epoch <= state->epoch)) {
      throw Error(
          ErrorCode::conflict,
          state ? fmt::format("stream {} shows no promotion since this database became its primary",
                              records.stream)
                : fmt::format("the database has no relay '{}' that replicates to stream {}", name,
                              address.stream));
    }
    shared = ForkSearch(database, connection, *stream).last_shared();
    if (shared) return;
    throw Error(ErrorCode::other_history,
                fmt::format("stream {} has no record that this database shares: make it anew from "
                            "a backup of the primary",
                            records.stream));
  });
  if (!shared) throw Error(ErrorCode::timed_out, "stopped before the stream was read");
  demote(database);
  return *shared;
}

}  // namespace wakedb::nats
