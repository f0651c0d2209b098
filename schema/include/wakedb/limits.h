#pragma once

#include <chrono>
#include <cstddef>

/// Going past one of these throws ErrorCode::limit_exceeded, and nothing is written.
namespace wakedb::limits {

/// The sum of a primary key's parts: a string counts its bytes, a scalar its width.
inline constexpr std::size_t primary_key_bytes = 384;
/// One field, or one element of a vector, in an index.
inline constexpr std::size_t indexed_value_bytes = std::size_t{4} << 10;
/// A row as it is stored.
inline constexpr std::size_t row_bytes = std::size_t{16} << 20;
/// All that one transaction logs: both images of each change, and its description.
inline constexpr std::size_t transaction_bytes = std::size_t{256} << 20;
/// One line of JSON input.
inline constexpr std::size_t input_line_bytes = std::size_t{256} << 20;
/// Tables within tables, and arrays and objects within a `json` field.
inline constexpr std::size_t nesting_depth = 64;
/// The tables and indexes that a database has over its whole life.
inline constexpr std::size_t tables_and_indexes = 32000;
/// The name of a consumer.
inline constexpr std::size_t consumer_name_bytes = 128;
/// The actor of a trim, whose record must fit in the space that is kept free for it.
inline constexpr std::size_t trim_actor_bytes = 256;
/// The key of a consumer's note.
inline constexpr std::size_t note_key_bytes = std::size_t{8} << 10;
/// A table's `history`, which is about a century. A longer one is an ErrorCode::invalid_schema.
inline constexpr std::chrono::days history_age{36500};

}  // namespace wakedb::limits
