#pragma once

#include <wakedb/database.h>

#include <optional>
#include <string>
#include <vector>

#include "serve/paging.h"
#include "serve/routes.h"

namespace wakedb::serve {

/// The part of the log that a request asks for with after, to, reverse and cursor.
class LogBounds {
 public:
  /// No `tables` stand for the whole log. Throws for a start that is trimmed, or that is not of
  /// this database's history.
  LogBounds(const Call& call, std::vector<std::string> tables);

  bool empty() const { return after >= to; }
  /// Where the next page begins, unless nothing is left.
  std::optional<Cursor> cursor() const;

  /// Reading passes quietly over what has expired, so call this afterwards. It throws
  /// ErrorCode::trimmed if the tables that were asked for no longer reach back to the start.
  void check_start() const;
  /// The same for a reader that goes on, and has sent what it read since the last call. Without a
  /// given start, a list that runs backwards may end wherever the kept changes do.
  void check_progress();

  /// The members of an answer that say where its range ends, and how far back the log reaches.
  std::string json_members() const;

  const bool reverse;
  /// The revisions in (after, to] have yet to be covered.
  Revision after = 0;
  Revision to = 0;

 private:
  const Database& database_;
  std::vector<std::string> tables_;
  bool has_given_start_;
  Revision start_ = 0;
  Revision end_ = 0;
  Revision floor_ = 0;
  std::string table_floors_;
};

}  // namespace wakedb::serve
