#pragma once

#include <wakedb/database.h>

#include <optional>
#include <string_view>

#include "nats/mark.h"

namespace wakedb::nats {

/// How far a relay has come.
struct Progress {
  /// The stream's last message, and the last of the relay's own.
  Sequence sequence = 0;
  std::optional<Mark> last = {};
  /// The stream has all the messages of the transactions up to here.
  Position done = {};
  bool replicates = false;

  bool operator==(const Progress&) const = default;
};

/// Empty for a new name. Throws ErrorCode::conflict if the name is not that of a relay to `stream`.
std::optional<Progress> read_progress(const Reader& reader, std::string_view name,
                                      std::string_view stream);
/// Also makes `done` the consumer's position.
void write_progress(WriteTxn& txn, std::string_view name, std::string_view stream,
                    const Progress& progress);

}  // namespace wakedb::nats
