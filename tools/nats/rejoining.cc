#include "nats/rejoining.h"

#include <fmt/format.h>
#include <wakedb/failover.h>
#include <wakedb/replica.h>

#include <functional>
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

void check_was_replaced(const std::optional<RecordState>& state, const Tail& tail,
                        const Address& address) {
  if (state && (state->superseded_by != 0 || tail.epoch > state->epoch)) return;
  throw Error(
      ErrorCode::conflict,
      state
          ? fmt::format("stream {} shows no promotion since this database became its primary",
                        records_address(address).stream)
          : fmt::format("the database has no relay that replicates to stream {}", address.stream));
}

using Reading = std::function<void(const Connection&, const StreamInfo&)>;

void read_records(const Address& address, const Supervision& supervision, const Reading& reading) {
  const Address records = records_address(address);
  Retry(supervision).run([&] {
    const Connection connection(records, supervision.stop);
    reading(connection, connection.existing_stream());
  });
  if (supervision.stop.stop_requested())
    throw Error(ErrorCode::timed_out, "stopped before the stream was read");
}

}  // namespace

Revision retire(const Database& database, const Address& address, const std::string& name,
                const Supervision& supervision) {
  const RelayLocks relays(database, address.stream, name);
  std::optional<RecordState> state;
  database.write({}, [&](const WriteTxn& txn) { state = read_record_state(txn, address.stream); });
  std::optional<Revision> shared;
  read_records(address, supervision, [&](const Connection& connection, const StreamInfo& stream) {
    if (!is_replica(database))
      check_was_replaced(state, read_tail(connection, stream.last), address);
    // It must take no more writes, whether or not it can rejoin.
    demote(database);
    shared = ForkSearch(database, connection, stream).last_shared();
  });
  if (shared) return *shared;
  throw Error(ErrorCode::other_history,
              fmt::format("stream {} has no record that this database shares. It refuses writes: "
                          "make it anew from a backup of the primary",
                          records_address(address).stream));
}

Revision commits_saved(const std::string& saved, Revision shared, const Address& address,
                       const Supervision& supervision) {
  std::optional<Database> database;
  try {
    database = Database::open(saved, {.read_only = true});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_a_database) throw;
    return 0;
  }
  Revision count = 0;
  read_records(address, supervision, [&](const Connection& connection, const StreamInfo& stream) {
    if (is_replica(*database) && ForkSearch(*database, connection, stream).last_shared() == shared)
      count = database->revision() - shared;
  });
  return count;
}

void drop_relays(const Database& database, const std::string& stream, const std::string& name) {
  const RelayLocks relays(database, stream, name);
  database.write({}, [&](WriteTxn& txn) {
    for (const std::string& relay : relays.names()) txn.drop_consumer(relay);
  });
}

}  // namespace wakedb::nats
