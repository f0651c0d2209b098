#pragma once

#include <wakedb/clock.h>
#include <wakedb/error.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The history that tests/data/format-*/state was given. It is what those databases must be read as,
// so none of it may change.
namespace wakedb::testing::story {

struct Write {
  std::string table;
  /// Both are JSON. An empty row is a delete.
  std::string key;
  std::string row = {};
  /// "TOPIC TYPE OP KEY NAMESPACE FILTER_KEYS", or empty if it makes no event.
  std::string event = {};
};

struct Step {
  std::string type = {};
  std::string actor = {};
  std::string reason = {};
  std::optional<std::uint64_t> index = {};
  /// The migration has none.
  std::vector<Write> writes = {};
};

/// By revision. The first stands for the creation.
const std::vector<Step>& steps();
/// A minute passes before each.
Time time_of(Revision revision);

inline constexpr Revision floor = 4;
inline constexpr Revision migration = 7;
/// How far the consumer "counter" and the reconciler "placer" have read.
inline constexpr Revision consumer_revision = 6;
inline constexpr Revision reconciler_revision = 9;
/// What follows this is in the log alone.
inline constexpr Revision last_folded = 9;
/// Stored last, by a transaction that changed no row.
inline constexpr std::uint64_t last_index = 90;

/// Too long for a key of LMDB's, and the same for longer than one.
std::string long_text(char last);

}  // namespace wakedb::testing::story
