#include "support/nomad.h"

#include <simdjson.h>

#include <map>
#include <sstream>
#include <stdexcept>

#include "support/files.h"

namespace wakedb::testing {
namespace {

using simdjson::dom::array;
using simdjson::dom::element;
using simdjson::dom::object;

// Maps the path of each of an event's members, and of each of its row's fields, to its value.
using FlatEvent = std::map<std::string, std::string>;

// Text that is equal for equal values, whatever the order of their objects' members.
std::string canonical(element value) {
  std::string text;
  if (value.is_array()) {
    for (const element item : array(value)) text += canonical(item) + ",";
    return "[" + text + "]";
  }
  if (!value.is_object()) return simdjson::minify(value);
  std::multimap<std::string, std::string> members;
  for (const auto member : object(value)) members.emplace(member.key, canonical(member.value));
  for (const auto& [name, member] : members) text.append(name).append(":").append(member + ",");
  return "{" + text + "}";
}

void add_unless_zero(FlatEvent& event, const std::string& path, element value) {
  const std::string text = canonical(value);
  for (const char* zero : {"null", "\"\"", "0", "false", "[]"}) {
    if (text == zero) return;
  }
  event[path] = text;
}

FlatEvent flatten(object event) {
  FlatEvent flat;
  for (const auto member : event) {
    if (member.key != "Payload") add_unless_zero(flat, std::string(member.key), member.value);
  }
  for (const auto row : object(event["Payload"])) {
    const std::string prefix = "Payload." + std::string(row.key) + ".";
    for (const auto field : object(row.value)) {
      add_unless_zero(flat, prefix + std::string(field.key), field.value);
    }
  }
  flat.erase("Op");
  return flat;
}

std::vector<FlatEvent> events_of(std::string_view frame) {
  simdjson::dom::parser parser;
  const element root = parser.parse(frame.data(), frame.size());
  const char* name = root["Events"].error() == simdjson::SUCCESS ? "Events" : "events";
  std::vector<FlatEvent> events;
  for (const element event : array(root[name])) events.push_back(flatten(event));
  return events;
}

std::string text_of(element value) { return std::string(std::string_view(value)); }

NomadQuery parse_query(const std::string& text) {
  NomadQuery query{.text = text, .event_namespace = "default", .topics = {}, .answer = {}};
  std::istringstream parameters(text);
  for (std::string parameter; std::getline(parameters, parameter, '&');) {
    const std::string value = parameter.substr(parameter.find('=') + 1);
    if (parameter.starts_with("topic=")) {
      query.topics.push_back(value);
    } else if (parameter.starts_with("namespace=")) {
      query.event_namespace = value;
    } else {
      throw std::runtime_error("unknown query parameter " + parameter);
    }
  }
  return query;
}

}  // namespace

::testing::AssertionResult same_events(std::string_view frame, std::string_view expected) {
  std::vector<FlatEvent> found = events_of(frame);
  const std::vector<FlatEvent> wanted = events_of(expected);
  if (found.size() != wanted.size()) {
    return ::testing::AssertionFailure() << found.size() << " events, not " << wanted.size();
  }
  for (std::size_t ordinal = 0; ordinal < found.size(); ++ordinal) {
    if (!wanted[ordinal].contains("Index")) found[ordinal].erase("Index");
    if (found[ordinal] != wanted[ordinal]) {
      return ::testing::AssertionFailure()
             << "event " << ordinal << " is\n"
             << ::testing::PrintToString(found[ordinal]) << "\nand not\n"
             << ::testing::PrintToString(wanted[ordinal]);
    }
  }
  return ::testing::AssertionSuccess();
}

std::ostream& operator<<(std::ostream& out, const NomadHit& hit) {
  return out << hit.revision << ' ' << hit.topic << ':' << hit.key;
}

std::vector<NomadQuery> nomad_queries() {
  simdjson::dom::parser parser;
  std::vector<NomadQuery> queries;
  for (const std::string& line : read_lines(data_path("nomad/queries.jsonl"))) {
    const element root = parser.parse(line);
    NomadQuery& query = queries.emplace_back(parse_query(text_of(root["query"])));
    for (const element hit : array(root["events"])) {
      query.answer.push_back({std::uint64_t(hit.at(0)), text_of(hit.at(1)), text_of(hit.at(2))});
    }
  }
  return queries;
}

std::vector<NomadHit> hits_in(const std::vector<std::string>& frames) {
  simdjson::dom::parser parser;
  std::vector<NomadHit> hits;
  for (const std::string& frame : frames) {
    const element root = parser.parse(frame);
    for (const element event : array(root["Events"])) {
      hits.push_back(
          {std::uint64_t(root["Revision"]), text_of(event["Topic"]), text_of(event["Key"])});
    }
  }
  return hits;
}

}  // namespace wakedb::testing
