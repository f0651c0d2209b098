#pragma once

#include <wakedb/database.h>

#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nats/mark.h"

namespace wakedb::nats {

/// How far a relay has come.
struct RelayState {
  /// The stream's last message, and the last of the relay's own.
  Sequence sequence = 0;
  std::optional<Mark> last = {};
  /// The stream has all the messages of the transactions up to here.
  Position done = {};
  bool replicates = false;

  bool operator==(const RelayState&) const = default;
};

/// Stands for a claim that may have been among messages which left the stream unread.
inline constexpr Sequence unseen_epoch = std::numeric_limits<Sequence>::max();

/// How far a database has come in the stream of records. Each of its relays notes this.
struct RecordState {
  /// The epoch in which this database is the primary, and a later one if it has learned of that.
  Sequence epoch = 0;
  Sequence superseded_by = 0;
  /// The stream's last message.
  Sequence sequence = 0;
  /// The stream has the records up to here.
  Position done = {};
  /// The stream may still lack the record of revision 0, or a start that names `done`.
  bool owes_start = false;

  bool operator==(const RecordState&) const = default;
};

/// The consumers that have a RecordState. Here and below, `stream` is the stream of events.
std::vector<std::string> replicating_relays(const Reader& reader, std::string_view stream);
/// The latest that any of them has noted, since an epoch belongs to the database and not to a name.
std::optional<RecordState> read_record_state(const Reader& reader, std::string_view stream);
/// The one that knows more.
std::optional<RecordState> later_of(const std::optional<RecordState>& one,
                                    const std::optional<RecordState>& other);
void write_record_state(WriteTxn& txn, std::string_view name, std::string_view stream,
                        const RecordState& state);

/// Keeps the relay `name` from running, and each other one that replicates to `stream`.
class RelayLocks {
 public:
  /// Throws ErrorCode::busy if one of them is running.
  RelayLocks(const Database& database, std::string_view stream, const std::string& name);

  const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<std::string> names_;
  std::vector<ConsumerLock> locks_;
};

/// Empty for a new name, and after a promotion. Throws ErrorCode::conflict if the name is not that
/// of a relay to `stream`.
std::optional<RelayState> read_relay_state(const Reader& reader, std::string_view name,
                                           std::string_view stream);
void write_relay_state(WriteTxn& txn, std::string_view name, std::string_view stream,
                       const RelayState& progress);

}  // namespace wakedb::nats
