#include "serve/routes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "program/activity_log.h"
#include "serve/target.h"

namespace wakedb::serve {
namespace {

using program::UsageError;
using Names = std::vector<std::string_view>;

struct Route {
  /// "*" is any one segment.
  Names path;
  Response (*handler)(const Call&);
  Names parameters = {};
  Names repeatable = {};
  /// Nomad's clients add parameters of their own, as do sites that pass links on.
  bool ignores_other_parameters = false;
};

const std::vector<Route>& routes() {
  static const std::vector<Route> all{
      {{"v1", "event", "stream"},
       get_event_stream,
       {"index", "after"},
       {"topic", "namespace", "type"},
       true},
      {{"v1", "status"}, get_status, {"position"}},
      {{"v1", "schema"}, get_schema, {"at"}},
      {{"v1", "tables", "*", "rows"},
       get_rows,
       {"at", "index", "from", "to", "prefix", "reverse", "times", "limit", "cursor", "format"},
       {"eq"}},
      {{"v1", "tables", "*", "row"}, get_row, {"at", "times"}, {"key"}},
      {{"v1", "tables", "*", "history"},
       get_history,
       {"after", "to", "reverse", "diff", "times", "limit", "cursor", "format"},
       {"key", "field", "type", "actor"}},
      {{"v1", "log"},
       get_log,
       {"after", "to", "reverse", "diff", "times", "changes", "limit", "cursor", "format"},
       {"table", "field", "type", "actor"}},
      {{"v1", "log", "*"}, get_transaction, {"diff", "times", "limit", "cursor", "format"}},
      {{"v1", "consumers"}, get_consumers, {"limit", "cursor"}},
      {{"v1", "consumers", "*"}, get_consumer, {"limit", "cursor"}},
      {{"metrics"}, get_metrics},
      {{"*"}, get_page_file, {}, {}, true}};
  return all;
}

const Route* find_route(const Target& target) {
  const auto fits = [](std::string_view wanted, std::string_view segment) {
    return wanted == "*" || wanted == segment;
  };
  for (const Route& route : routes()) {
    if (std::ranges::equal(route.path, target.segments, fits)) return &route;
  }
  return nullptr;
}

program::Arguments query_for(const Route& route, const Target& target) {
  Names known = route.parameters;
  known.insert(known.end(), route.repeatable.begin(), route.repeatable.end());
  program::Arguments::Values values;
  for (const std::string_view name : known) values.try_emplace(std::string(name));

  for (const auto& [name, value] : target.parameters) {
    const auto given = values.find(name);
    if (given == values.end()) {
      if (route.ignores_other_parameters) continue;
      throw UsageError(fmt::format("unknown parameter \"{}\"; this route takes {}{}", name,
                                   fmt::join(known, ", "), known.empty() ? "none" : ""));
    }
    if (!given->second.empty() && std::ranges::count(route.repeatable, name) == 0) {
      throw UsageError(name + " may be given only once");
    }
    given->second.push_back(value);
  }
  return program::Arguments(std::move(values));
}

/// A route may start from the floor, which a trim can move while it reads. So the request is
/// refused as trimmed only once it has failed twice on the same floor.
Response handle_beside_trims(const Route& route, const Call& call) {
  constexpr int most_tries = 8;
  std::optional<Revision> floor;
  for (int tries = 0; tries < most_tries; ++tries) {
    try {
      return route.handler(call);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::trimmed || error.floor() == floor) throw;
      floor = error.floor();
    }
  }
  throw Error(ErrorCode::busy, "trims kept passing this request: try again");
}

Response dispatch(Site& site, const Request& request) {
  site.access.check_host(request);
  const Target target(request.target);
  const Route* route = find_route(target);
  // The page's files hold no data, and it is the page that asks for the token.
  if (route == nullptr || route->handler != get_page_file) {
    site.access.check_reader(request, site.files);
  }
  if (request.method != "GET" && request.method != "HEAD") {
    throw Refusal(405, "read_only", "this server only reads: use GET");
  }
  if (route == nullptr) throw Error(ErrorCode::not_found, "there is no such route");

  Call call{site, {}, query_for(*route, target)};
  for (std::size_t place = 0; place < route->path.size(); ++place) {
    if (route->path[place] == "*") call.subject = target.segments[place];
  }
  return handle_beside_trims(*route, call);
}

/// The library has one code for a key that is too long, which is the client's mistake, and for
/// running out of snapshots, which passes.
ErrorCode code_for_client(const Error& error) {
  const bool lacks_snapshot = error.code() == ErrorCode::limit_exceeded &&
                              std::string_view(error.what()).ends_with("Options::max_snapshots");
  return lacks_snapshot ? ErrorCode::busy : error.code();
}

int status_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
    case ErrorCode::limit_exceeded:
      return 400;
    case ErrorCode::not_found:
      return 404;
    case ErrorCode::other_history:
      return 409;
    case ErrorCode::trimmed:
      return 410;
    case ErrorCode::busy:
    case ErrorCode::timed_out:
      return 503;
    default:
      return 500;
  }
}

}  // namespace

Response response_to(const std::exception& failure) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&failure)) {
    return error_response(refusal->status, refusal->code, failure.what());
  }
  if (dynamic_cast<const UsageError*>(&failure) != nullptr) {
    return error_response(400, to_string(ErrorCode::invalid_argument), failure.what());
  }
  const auto* error = dynamic_cast<const Error*>(&failure);
  const int status = error != nullptr ? status_for(code_for_client(*error)) : 500;
  if (status == 500) program::log_activity("a request failed: {}", failure.what());
  if (error == nullptr) return error_response(status, "internal", failure.what());
  return error_response(status, to_string(code_for_client(*error)), failure.what(),
                        error->floor() ? fmt::format(R"(,"floor":{})", *error->floor()) : "");
}

Response answer(Site& site, const Request& request) {
  ++site.traffic.requests;
  try {
    return dispatch(site, request);
  } catch (const std::exception& failure) {
    Response response = response_to(failure);
    if (response.status == 500) ++site.traffic.failed_requests;
    return response;
  }
}

const std::string& Call::table() const {
  const Schema schema = site.database.schema();
  try {
    schema.table_in_history(subject);
  } catch (const Error& unknown) {
    throw Error(ErrorCode::not_found, unknown.what());
  }
  return subject;
}

bool Call::flag(std::string_view name) const {
  if (!query.has(name) || query.text(name) == "false") return false;
  if (query.text(name).empty() || query.text(name) == "true") return true;
  throw UsageError(fmt::format("{} takes true or false, not \"{}\"", name, query.text(name)));
}

}  // namespace wakedb::serve
