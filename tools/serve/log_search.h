#pragma once

#include <wakedb/log_query.h>

#include <deque>
#include <optional>
#include <string>

#include "inspect/key_argument.h"
#include "serve/log_bounds.h"
#include "serve/routes.h"

namespace wakedb::serve {

/// Finds the transactions that a request's filters admit, in the log or in one row's history, with
/// a bounded effort. A LogQuery searches until it finds one, so this gives it a stretch at a time,
/// each twice as long as the last. It may outlive the Call.
class LogSearch {
 public:
  enum class Of { log, row };

  /// A row is of the call's table, and has its parameter "key". Throws for a mistaken parameter.
  LogSearch(const Call& call, Of subject);
  LogSearch(const LogSearch&) = delete;
  LogSearch& operator=(const LogSearch&) = delete;

  /// Empty if the bounds are, or once it has looked at Site::most_searched transactions.
  std::optional<LogEntry> next();
  /// Lets it look at as many again.
  void renew() { allowed_ = site_.most_searched; }

  /// They close in as the search goes on.
  LogBounds& bounds() { return bounds_; }

 private:
  LogQuery query(LogFilter filter, Revision after, Revision to) const;
  /// These two choose the next stretch, pay for it, and return the last revision that it reaches.
  Revision plan_log_stretch();
  Revision plan_row_stretch();
  /// Moves the bounds past a revision, and for a row up to its next change.
  void pass(Revision revision);
  void look_ahead(std::size_t changes);
  void close_in_on_row();

  const Site& site_;
  const program::Arguments parameters_;
  const Schema schema_;
  /// These two are set for a row.
  const TableDef* table_;
  std::optional<inspect::KeyArgument> key_;
  LogBounds bounds_;
  LogFilter filter_;

  Revision allowed_;
  Revision stretch_;
  std::optional<LogQuery> in_stretch_;
  Revision stretch_end_ = 0;

  /// A row's stretch is counted in its own changes, which this reads without the filter.
  std::optional<LogQuery> scout_;
  /// The revisions that the scout has found and the search has not passed, in the search's order.
  std::deque<Revision> ahead_;
};

}  // namespace wakedb::serve
