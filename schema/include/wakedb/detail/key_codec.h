#pragma once

#include <wakedb/row.h>
#include <wakedb/schema.h>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// The order-preserving encoding of keys, which is part of the disk format.
///
/// Encoded keys sort bytewise as their values do, and none is a prefix of another with the same
/// fields. Each function appends to `out`.
namespace wakedb::detail {

/// The fields that order a scan: a table's primary key, or else those of one of its indexes.
struct KeyShape {
  const TableDef* table = nullptr;
  const IndexDef* index = nullptr;

  std::span<const FieldPath> fields() const {
    return index != nullptr ? index->fields : table->primary_key;
  }
};

/// Encodes `value` as part number `part`. Throws ErrorCode::invalid_argument, naming table and
/// field, if there is no such part or the value is of the wrong kind or out of range. In an index,
/// an absent value is allowed and sorts first.
void encode_key_part(const KeyShape& shape, std::size_t part, const Value& value, std::string& out);

/// The bytes that begin the encoding of every string or bytes value that starts with `prefix`.
void encode_key_prefix(const KeyShape& shape, std::size_t part, std::string_view prefix,
                       std::string& out);

/// Encodes a whole primary key. Throws as above, also for too few parts, and
/// ErrorCode::limit_exceeded past limits::primary_key_bytes.
void encode_primary_key(const TableDef& table, std::span<const Value> key, std::string& out);
void encode_primary_key(const Row& row, std::string& out);

/// How many bytes at the start of `encoded` are one whole key of this shape. Throws
/// ErrorCode::damaged if it holds less than one.
std::size_t encoded_key_size(const KeyShape& shape, std::string_view encoded);

/// A row's entries in one index, sorted and distinct. Reusing one object avoids allocation.
class IndexEntries {
 public:
  struct Entry {
    std::string_view key;  ///< The encoded fields of the index, without the primary key.
    bool complete = true;  ///< No field is absent. Only such entries must be unique.
  };

  /// Replaces the entries, which live until the next call. `row` is read as a row of the index's
  /// table. Throws ErrorCode::limit_exceeded past limits::indexed_value_bytes.
  std::span<const Entry> compute(const IndexDef& index, std::string_view row);

 private:
  std::string bytes_;
  std::vector<Entry> entries_;
  std::vector<Value> elements_;
  std::vector<std::size_t> ends_;
};

}  // namespace wakedb::detail
