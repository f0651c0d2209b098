#pragma once

// SQLite's header for extensions turns each of its calls into one through `sqlite3_api`.
#include <sqlite3ext.h>

#include <string_view>

namespace wakedb::sql {

extern const sqlite3_api_routines* sqlite3_api;

/// The bytes of a value of the type TEXT or BLOB.
inline std::string_view bytes_in(sqlite3_value* value) {
  const void* bytes = sqlite3_value_type(value) == SQLITE_BLOB ? sqlite3_value_blob(value)
                                                               : sqlite3_value_text(value);
  const auto size = static_cast<std::size_t>(sqlite3_value_bytes(value));
  return size == 0 ? "" : std::string_view(static_cast<const char*>(bytes), size);
}

inline void give_text(sqlite3_context* result, std::string_view text) {
  // A null pointer would give NULL.
  sqlite3_result_text64(result, text.empty() ? "" : text.data(), text.size(), SQLITE_TRANSIENT,
                        SQLITE_UTF8);
}

}  // namespace wakedb::sql
