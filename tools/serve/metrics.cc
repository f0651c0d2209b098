#include "serve/metrics.h"

#include <fmt/format.h>
#include <wakedb/consumer.h>

#include "program/json_parts.h"
#include "program/json_string.h"
#include "serve/routes.h"

namespace wakedb::serve {
namespace {

constexpr int idle_share = 20;

std::string label_value(std::string_view name) {
  std::string escaped;
  // The way through JSON mends what is not UTF-8.
  for (const char letter : program::json_unquoted(program::json_string(name))) {
    if (letter == '\\' || letter == '"' || letter == '\n') escaped += '\\';
    escaped += letter == '\n' ? 'n' : letter;
  }
  return escaped;
}

/// Prometheus's text format.
class Exposition {
 public:
  template <typename Number>
  void add(std::string_view name, std::string_view help, Number value) {
    describe(name, help);
    text += fmt::format("wakedb_{} {}\n", name, value);
  }

  /// A sample for each of `items`, labelled with its name.
  template <typename Items, typename ValueOf>
  void add_each(std::string_view name, std::string_view help, std::string_view label,
                const Items& items, const ValueOf& value_of) {
    describe(name, help);
    for (const auto& item : items) {
      text += fmt::format("wakedb_{}{{{}=\"{}\"}} {}\n", name, label, label_value(item.name),
                          static_cast<std::uint64_t>(std::invoke(value_of, item)));
    }
  }

  std::string text;

 private:
  void describe(std::string_view name, std::string_view help) {
    text += fmt::format("# HELP wakedb_{0} {1}\n# TYPE wakedb_{0} {2}\n", name, help,
                        name.ends_with("_total") ? "counter" : "gauge");
  }
};

void add_log(Exposition& out, const Snapshot& now) {
  out.add("revision", "The last revision.", now.revision());
  out.add("floor", "The revision through which the log is trimmed.", now.floor());
  out.add("last_commit_timestamp_seconds", "When the last revision was committed.",
          std::chrono::duration<double>(now.time().time_since_epoch()).count());
}

void add_sizes(Exposition& out, const Stats& stats) {
  out.add("log_bytes", "The size of the log's files.", stats.log_bytes);
  out.add("packed_bytes", "The part of the log's size that is in packs.", stats.packed_bytes);
  out.add("unfolded_bytes", "Log that is not yet in the tables' file.", stats.unfolded_bytes);
  out.add("tables_file_bytes", "The size of the tables' file.", stats.tables_file_bytes);
  out.add("open_snapshots", "Snapshots that are open, in all processes.", stats.open_snapshots);
  out.add_each("table_rows", "Rows.", "table", stats.tables, &Stats::Table::rows);
  out.add_each("table_row_bytes", "The size of the rows.", "table", stats.tables,
               &Stats::Table::row_bytes);
}

void add_errors(Exposition& out, const Stats& stats) {
  struct Count {
    std::string_view name;
    std::uint64_t errors;
  };
  std::vector<Count> counts;
  counts.reserve(stats.background_errors.size());
  for (const auto& [task, errors] : stats.background_errors) {
    counts.push_back({to_string(task), errors});
  }
  out.add_each("background_errors_total", "Failures in the background, in all processes.", "task",
               counts, &Count::errors);
}

void add_consumers(Exposition& out, const std::vector<ConsumerStatus>& consumers) {
  const auto add = [&](std::string_view name, std::string_view help, const auto& value_of) {
    out.add_each(name, help, "consumer", consumers, value_of);
  };
  add("consumer_lag_revisions", "Revisions after its position.", &ConsumerStatus::lag);
  add("consumer_active", "1 while an instance runs.", &ConsumerStatus::active);
  add("consumer_trimmed", "1 if a trim has passed it.", &ConsumerStatus::trimmed);
  add("consumer_failing_keys", "Keys whose last attempt failed.",
      [](const ConsumerStatus& consumer) { return consumer.failures.size(); });
}

void add_traffic(Exposition& out, const Site& site) {
  const Traffic& traffic = site.traffic;
  out.add("http_open_streams", "Event streams and downloads that are open.",
          traffic.open_streams.load());
  out.add("http_max_streams", "How many may be.", site.max_streams);
  out.add("http_refused_streams_total", "Streams refused at the cap.",
          traffic.refused_streams.load());
  out.add("http_stalled_clients_total", "Clients dropped for not reading.",
          traffic.stalled_clients.load());
  out.add("http_requests_total", "Requests.", traffic.requests.load());
  out.add("http_failed_requests_total", "Requests answered with 500.",
          traffic.failed_requests.load());
}

}  // namespace

Stats StatsCache::get(const Database& database) {
  const std::lock_guard lock(mutex_);
  const Instant start = database.clock().steady();
  if (start < expiry_) return stats_;
  stats_ = database.stats();
  const Instant end = database.clock().steady();
  expiry_ = end + (end - start) * idle_share;
  return stats_;
}

Response get_metrics(const Call& call) {
  const Database& database = call.site.database;
  Exposition out;
  add_log(out, database.snapshot());
  const Stats stats = call.site.stats.get(database);
  add_sizes(out, stats);
  add_errors(out, stats);
  add_consumers(out, consumer_statuses(database));
  add_traffic(out, call.site);
  return {.body = std::move(out.text), .content_type = "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace wakedb::serve
