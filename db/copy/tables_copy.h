#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "os/meter.h"
#include "verify/held_database.h"

namespace wakedb::detail {

/// Makes any number of changes to a tables' file that nobody reads yet. It commits now and then,
/// since LMDB keeps what a transaction writes on the heap.
class BulkWriter {
 public:
  explicit BulkWriter(const Checkpoint& tables) : tables_(tables) {}

  void put(std::string_view key, const Entry& entry);
  void erase(std::string_view key);
  /// What was not committed is dropped with this object.
  void commit();

 private:
  CheckpointWriter& writer_for(std::string_view key);

  const Checkpoint& tables_;
  std::optional<CheckpointWriter> writer_;
  std::string last_key_;
  /// How many keys came out of order, each of which may take a page to itself.
  std::uint64_t jumps_ = 0;
};

/// Fills `tables` with the entries that a fold up to the source's state would leave, as a stage of
/// `meter` that ends at `share`. It calls `meanwhile` after every few megabytes. The log that
/// goes with them is packed up to `packed`, and goes on from there if that is past the state's end.
void copy_entries(HeldDatabase& source, const Checkpoint& tables, Place packed, Meter& meter,
                  double share, const std::function<void()>& meanwhile = {});

}  // namespace wakedb::detail
