#include <wakedb/detail/c_bridge.h>
#include <wakedb/log_query.h>

#include "calls/feed.h"
#include "calls/readers.h"
#include "values/arguments.h"
#include "values/events.h"

namespace wakedb::c {
namespace {

class LogHandle final : public FeedHandle<LogQuery> {
 public:
  static constexpr std::string_view argument = "log";
  LogHandle(std::shared_ptr<Connection> connection, LogQuery query)
      : FeedHandle(std::move(connection), "log", std::move(query)) {}
};

LogFilter filter_of(const wakedb_log_filter* filter) {
  const auto given = sized(filter, &wakedb_log_filter::fields);
  return {.after = point_of(given.after),
          .to = point_of(given.to),
          .tables = strings_of(given.tables),
          .types = strings_of(given.types),
          .actors = strings_of(given.actors),
          .fields = strings_of(given.fields),
          .reverse = given.reverse};
}

}  // namespace
}  // namespace wakedb::c

using namespace wakedb;
using namespace wakedb::c;

wakedb_code wakedb_log_open(wakedb_db* db, const wakedb_log_filter* filter, wakedb_log** log,
                            wakedb_error** error) {
  return call<DatabaseHandle>(db, log, error, [&](const Handle& handle) {
    return publish<wakedb_log, LogHandle>(handle.connection(),
                                          LogQuery(handle.database(), filter_of(filter)));
  });
}

wakedb_code wakedb_history_open(wakedb_db* db, const wakedb_table* table, const wakedb_value* key,
                                size_t key_parts, const wakedb_log_filter* filter, wakedb_log** log,
                                wakedb_error** error) {
  return call<DatabaseHandle>(db, log, error, [&](const Handle& handle) {
    return publish<wakedb_log, LogHandle>(
        handle.connection(), LogQuery(handle.database(), definition_of(table),
                                      values_of(key, key_parts, "key"), filter_of(filter)));
  });
}

wakedb_code wakedb_log_next(wakedb_log* log, int64_t timeout_us, wakedb_stop* stop,
                            const wakedb_log_entry** entry, wakedb_error** error) {
  return call<LogHandle>(log, entry, error, [&](LogHandle& handle) {
    return handle.next(timeout_us, stop, [&](const LogQuery&, const LogEntry& found) {
      return show_entry(found, handle.connection()->tables());
    });
  });
}
