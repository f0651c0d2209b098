// Filters and revisions. Each line of the input is an option of `wakedb events`, such as
// "topic Thing:ana". What a subscription gives is compared with a plain pass over the whole log.

#include <fmt/format.h>
#include <wakedb/subscription.h>

#include <ctime>

#include "fuzz/row_checks.h"
#include "fuzz/sample_database.h"
#include "fuzz/target.h"
#include "inspect/revision_argument.h"

namespace wakedb::fuzz {
namespace {

const Database& sample() {
  static const SampleDatabase database;
  return *database;
}

const std::vector<Transaction>& history() {
  static const std::vector<Transaction> all = [] {
    std::vector<Transaction> read;
    LogReader log = sample().read_log(0);
    while (const auto transaction = log.next(Wait::none())) read.push_back(*transaction);
    return read;
  }();
  return all;
}

// In `shape`, a 9 stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char c, char wanted) {
    return wanted == '9' ? c >= '0' && c <= '9' : c == wanted;
  });
}

// RFC 3339, by way of the C library's calendar.
std::optional<Time> model_time(std::string text) {
  if (text.size() < 20) return std::nullopt;
  if (text[10] == 't' || text[10] == ' ') text[10] = 'T';
  if (text.back() == 'Z' || text.back() == 'z') text.replace(text.size() - 1, 1, "+00:00");
  if (text.size() < 25) return std::nullopt;
  const std::size_t zone = text.size() - 6;
  const std::string fraction = zone > 19 ? '.' + std::string(std::max(zone, 21UL) - 20, '9') : "";
  const char* sign = text[zone] == '-' ? "-" : "+";
  if (!has_shape(text, "9999-99-99T99:99:99" + fraction + sign + "99:99")) return std::nullopt;

  const auto at = [&](std::size_t start) { return std::stoi(text.substr(start, 2)); };
  std::tm date{};
  date.tm_year = at(0) * 100 + at(2) - 1900;
  date.tm_mon = at(5) - 1;
  date.tm_mday = at(8);
  const std::time_t midnight = ::timegm(&date);
  if (date.tm_mon != at(5) - 1 || date.tm_mday != at(8) || at(11) > 23 || at(14) > 59 ||
      at(17) > 60 || at(zone + 1) > 23 || at(zone + 4) > 59) {
    return std::nullopt;
  }
  const int offset = (at(zone + 1) * 60 + at(zone + 4)) * (*sign == '-' ? -60 : 60);
  const int seconds = at(11) * 3600 + at(14) * 60 + at(17) - offset;
  const std::string digits = (zone > 19 ? text.substr(20, zone - 20) : "") + "000000";
  return Time(std::chrono::seconds(midnight + seconds)) +
         std::chrono::microseconds(std::stoi(digits.substr(0, 6)));
}

std::optional<Revision> model_revision(const std::string& text) {
  if (text == "now") return history().size();
  if (!text.empty() && has_shape(text, std::string(text.size(), '9'))) {
    errno = 0;
    const Revision number = std::strtoull(text.c_str(), nullptr, 10);
    return errno == 0 ? std::optional(number) : std::nullopt;
  }
  const std::optional<Time> time = parse_time(text);
  if (!time || *time < testing::ManualClock::start) return std::nullopt;
  return std::ranges::count_if(history(), [&](const auto& each) { return each.time() <= *time; });
}

std::optional<Revision> read_revision(const std::string& text) {
  const std::optional<Time> time = parse_time(text);
  const std::optional<Time> model = model_time(text);
  require(!model || time == model);
  if (model && text.ends_with('Z') && text.find(":60") == std::string::npos) {
    require(parse_time(to_string(*time)) == time);
  }
  std::optional<Revision> revision;
  try {
    const program::Arguments arguments(program::Arguments::Values{{"REV", {text}}});
    accepts({ErrorCode::not_found},
            [&] { revision = inspect::revision_argument(sample(), arguments, "REV"); });
  } catch (const program::UsageError&) {
    require(!time);
  }
  require(revision == model_revision(text));
  return revision;
}

std::vector<std::string> texts_of(const Row& row, std::span<const FieldPath> paths) {
  std::vector<std::string> texts;
  for (const FieldPath& path : paths) {
    std::vector<Value> values;
    read_elements(row, path, values);
    for (const Value& value : values) append_text(texts.emplace_back(), path.leaf(), value);
  }
  return texts;
}

bool lists(const std::vector<std::string>& names, std::string_view name) {
  return names.empty() || std::ranges::count(names, "*") + std::ranges::count(names, name) > 0;
}

// Any part of a key but the last.
std::string escaped(std::string_view part) {
  std::string text;
  for (const char letter : part) {
    text += letter == '/' ? "%2F" : letter == '%' ? "%25" : std::string(1, letter);
  }
  return text;
}

bool matches(const SubscribeOptions& options, const Row& row) {
  const TableDef& table = *row.table;
  if (table.topic.empty()) return false;
  if (table.event_namespace) {
    const std::string name = texts_of(row, {&*table.event_namespace, 1})[0];
    if (!name.empty() && !lists(options.namespaces, name)) return false;
  }
  std::vector<std::string> keys = texts_of(row, table.filter_keys);
  std::string own_key;
  const std::vector<std::string> parts = texts_of(row, table.event_key);
  for (const std::string& part : parts)
    own_key += '/' + (&part == &parts.back() ? part : escaped(part));
  keys.insert(keys.end(), {own_key.substr(1), "*"});
  return options.topics.empty() || std::ranges::any_of(options.topics, [&](const auto& wanted) {
           return lists({wanted.topic}, table.topic) && std::ranges::count(keys, wanted.key) > 0;
         });
}

std::string event_line(Revision revision, std::string_view type, const Row& row) {
  return fmt::format("{} {} {} {}\n", revision, type, row.table->name, key_text(row));
}

std::string model_snapshot(const SubscribeOptions& options) {
  const Snapshot snapshot = sample().snapshot();
  std::string events;
  for (const TableDef& table : sample_schema().tables()) {
    for (const Row& row : snapshot.scan(table)) {
      if (matches(options, row)) events += event_line(snapshot.revision(), "Snapshot", row);
    }
  }
  return events;
}

std::string model_events(const SubscribeOptions& options, Revision after) {
  constexpr std::array untyped = {"Inserted", "Updated", "Deleted"};
  std::string events;
  for (const Transaction& transaction : history()) {
    const Revision revision = transaction.revision();
    if (revision <= after || revision > options.to.value_or(revision)) continue;
    for (const Change& change : transaction.changes()) {
      std::string_view type = transaction.type();
      if (type.empty()) type = untyped.at(static_cast<std::size_t>(change.op()));
      const bool silent = !change.after() && change.table().silent_deletes && !options.complete;
      const bool before = options.complete && change.before() && matches(options, *change.before());
      if (!silent && lists(options.types, type) && (before || matches(options, change.row()))) {
        events += event_line(revision, type, change.row());
      }
    }
  }
  return events;
}

std::string delivered_events(const SubscribeOptions& options) {
  Subscription feed = subscribe(sample(), options);
  std::string events;
  while (const auto batch = feed.next(Wait::none())) {
    require(to_json(*batch).find("s3cr3t") == std::string::npos);
    for (const Event& event : *batch) {
      require(event.row().bytes.find("s3cr3t") == std::string_view::npos);
      events += event_line(event.revision(), event.type(), event.row());
    }
  }
  return events;
}

TopicFilter read_topic(const std::string& text) {
  TopicFilter filter = TopicFilter::parse(text);
  require(filter.topic.find(':') == std::string::npos);
  require_same(filter.topic + ':' + filter.key, filter.topic == text ? text + ":*" : text);
  return filter;
}

}  // namespace

bool try_input(std::string_view input) {
  SubscribeOptions options;
  std::optional<Revision> after = 0;
  bool snapshot = false;
  while (!input.empty()) {
    std::string_view line = take_until(input, '\n');
    const std::string_view name = take_until(line, ' ');
    const std::string value(line);
    if (name == "topic") options.topics.push_back(read_topic(value));
    if (name == "namespace") options.namespaces.push_back(value);
    if (name == "type") options.types.push_back(value);
    if (name == "complete") options.complete = true;
    if (name == "snapshot") snapshot = true;
    if (name == "after") after = read_revision(value);
    if (name == "to") options.to = read_revision(value);
    if (!after || (name == "to" && !options.to)) return false;
  }
  options.start = snapshot ? Start::snapshot() : Start::after(*after);

  const bool topics_exist = std::ranges::all_of(options.topics, [](const TopicFilter& wanted) {
    return wanted.topic == "*" || wanted.topic == "Thing" || wanted.topic == "Lease";
  });
  const Revision end = history().size();
  const bool start_exists = snapshot ? options.to.value_or(end) >= end : *after <= end;
  std::string events;
  const bool accepted = accepts({ErrorCode::invalid_argument, ErrorCode::other_history},
                                [&] { events = delivered_events(options); });
  require(accepted == (topics_exist && start_exists));
  if (!accepted) return false;
  require_same(events, snapshot ? model_snapshot(options) : model_events(options, *after));
  return true;
}

}  // namespace wakedb::fuzz
