#pragma once

#include <wakedb/snapshot.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "program/json_parts.h"

namespace wakedb::cli {

/// Which parts of a stored row outlast an edit that does not mention them. Secrets always do,
/// because no ordinary read shows them, unless the table or element that holds them is removed.
/// Where the edit may have been made from an event, `event_omit` fields are treated alike.
enum class Keep : std::uint8_t {
  secrets,        ///< Nothing else: the edit is the whole row.
  hidden_fields,  ///< Only those and `event_omit` fields: it is all that an event shows of the row.
  other_fields,   ///< The fields that it does not name. A nested object is all that an event shows.
  nested_fields,  ///< Those too that a nested object does not name.
};

/// A JSON object that says what a row is to hold: the one rule behind `import`, `put` and `patch`.
/// A member's name is a field, or a dotted path into tables and structs, and `null` clears it.
/// Failures throw ErrorCode::invalid_argument or limit_exceeded, naming the field.
class RowEdit {
 public:
  /// Both arguments must outlive it.
  RowEdit(const TableDef& table, std::string_view object);

  /// The row that has the edit's primary key, if it gives one and there is such a row.
  std::optional<Row> find_stored(const Reader& reader) const;

  /// The row that the edit makes where there is none yet.
  RowBuffer new_row() const;

  /// The row that it makes of `stored`. The fields that are kept have exactly their stored values.
  ///
  /// The elements of a vector have no identity, so each keeps the secrets of the stored element
  /// that looks the same. If an element with secrets is gone and another has come without them, it
  /// may be the same one with a change, and the edit is refused.
  RowBuffer applied_to(const Row& stored, Keep keep) const;

 private:
  const TableDef& table_;
  std::string_view object_;
  std::vector<program::JsonMember> members_;
};

}  // namespace wakedb::cli
