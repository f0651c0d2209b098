#pragma once

#include <wakedb/database.h>
#include <wakedb/json.h>

#include <cstddef>
#include <exception>
#include <stop_token>
#include <string>

#include "program/arguments.h"
#include "serve/access.h"
#include "serve/http.h"
#include "serve/metrics.h"

namespace wakedb::serve {

/// What all requests share.
struct Site {
  Database database;
  DatabaseFiles files{database.path()};
  Access access = {};
  std::size_t max_streams = 0;
  /// How many transactions one page may search for those that its filters admit.
  Revision most_searched = 50'000;
  /// Ends the streams.
  std::stop_token stop = {};
  Traffic traffic = {};
  StatsCache stats = {};
};

/// Checks access, finds the route, and turns a failure into its status. Any thread may call it.
Response answer(Site& site, const Request& request);

/// The answer to a route that threw this.
Response response_to(const std::exception& failure);

/// A request that has found its route.
struct Call {
  Site& site;
  /// The segment of the path that the route leaves open: a table, a consumer or a revision.
  std::string subject;
  program::Arguments query;

  /// A parameter that is "true", or bare, or "false".
  bool flag(std::string_view name) const;
  detail::Times times() const {
    return flag("times") ? detail::Times::as_text : detail::Times::as_numbers;
  }
  /// The subject. Throws ErrorCode::not_found unless it is the name of a table.
  const std::string& table() const;
};

/// Such an index is closed to clients: its order and its bounds would give the secret away.
/// `table` may be from an earlier schema, in which other fields were secret.
bool orders_by_secret(const IndexDef& index, const TableDef& table);

// They are listed, with their parameters, in routes.cc. Each fails by throwing.
Response get_consumer(const Call& call);
Response get_consumers(const Call& call);
Response get_event_stream(const Call& call);
Response get_history(const Call& call);
Response get_log(const Call& call);
Response get_metrics(const Call& call);
Response get_page_file(const Call& call);
Response get_row(const Call& call);
Response get_rows(const Call& call);
Response get_schema(const Call& call);
Response get_status(const Call& call);
Response get_transaction(const Call& call);

}  // namespace wakedb::serve
