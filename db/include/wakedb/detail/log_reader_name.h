#pragma once

#include <wakedb/snapshot.h>

#include <string>
#include <string_view>

// The name of a `wakedb log --consumer` has a note, so that a slip cannot make a reader of events
// move its position past transactions that it has not had.
namespace wakedb::detail {

inline constexpr std::string_view log_reader_note = "wakedb/log";

inline void refuse_log_readers_name(const Reader& reader, std::string_view name) {
  if (!reader.note(name, log_reader_note)) return;
  throw Error(ErrorCode::conflict,
              "the name \"" + std::string(name) +
                  "\" belongs to a reader of the log: choose another, or drop it");
}

}  // namespace wakedb::detail
