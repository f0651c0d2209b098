#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "os/meter.h"
#include "verify/held_database.h"

// The steps that compare the store with a log that has been checked. `view` is the database's
// state, or its tables' file alone. Each throws ErrorCode::damaged.
namespace wakedb::detail {

/// Each change takes away the version of a row that it starts from, and adds the one that it makes.
/// If each starts from the one before, what is left is the last version of each key, and so what
/// is stored. Summing their hashes shows that with no memory for each key.
class RowCheck {
 public:
  explicit RowCheck(HeldDatabase& database);

  /// Goes on through the log to the place of `view`, and compares. Returns how many rows it has.
  std::uint64_t compare(const StoreView& view, const Catalog& catalog, Meter& meter);

 private:
  HeldDatabase& database_;
  Place reached_;
  /// One for each bucket of keys, so that finding a culprit has few keys to remember.
  std::vector<std::uint64_t> sums_;
};

/// Whatever the log has lost, it has lost to the floor, to expiry or to a logged erasure. It must
/// come before a RowCheck.
void check_holes(HeldDatabase& database);

/// The indexes have exactly the entries of the rows. Returns how many there are.
std::uint64_t check_indexes(HeldDatabase& database, const StoreView& view, const Catalog& catalog);

/// The consumers, notes and settings are those that were last logged.
void check_settings(HeldDatabase& database, const StoreView& view);

/// The checkpoint's head, the schemas and the places of records are those of the log.
void check_landmarks(HeldDatabase& database);

/// Some of all keys, chosen by their hashes, for a check that must remember each.
struct KeyShare {
  /// Calls `check` with shares that cover every key. It returns false for one that is too large.
  static void for_each(const std::function<bool(KeyShare&)>& check, std::uint64_t mask = 0,
                       std::uint64_t bits = 0) {
    if (KeyShare share{mask, bits}; check(share)) return;
    for_each(check, 2 * mask + 1, bits);
    for_each(check, 2 * mask + 1, bits + mask + 1);
  }

  bool has(std::string_view key) const { return (hash(key, 1) & mask) == bits; }
  /// Counts the memory for one more key.
  void remember(std::string_view key) { bytes += key.size() + 128; }
  bool too_large() const { return bytes > std::uint64_t{64} << 20U; }

  std::uint64_t mask = 0;
  std::uint64_t bits = 0;
  std::uint64_t bytes = 0;
};

}  // namespace wakedb::detail
