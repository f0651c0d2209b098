#include <wakedb/event.h>
#include <wakedb/json.h>

#include <array>
#include <charconv>

namespace wakedb {
namespace {

void append_member(std::string& out, std::string_view opening, std::string_view text) {
  out += opening;
  append_json_string(out, text);
}

void append_member(std::string& out, std::string_view opening, std::uint64_t number) {
  std::array<char, 20> digits{};
  out += opening;
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

void append_filter_keys(std::string& out, const Event& event) {
  if (event.table().filter_keys.empty()) {
    out += "null";
    return;
  }
  out += '[';
  std::string_view separator;
  for (const std::string_view key : event.filter_keys()) {
    append_member(out, separator, key);
    separator = ",";
  }
  out += ']';
}

}  // namespace

void append_json(std::string& out, const Event& event) {
  append_member(out, R"({"Topic":)", event.topic());
  append_member(out, R"(,"Type":)", event.type());
  append_member(out, R"(,"Op":)", to_string(event.op()));
  append_member(out, R"(,"Key":)", event.key());
  append_member(out, R"(,"Namespace":)", event.event_namespace());
  out += R"(,"FilterKeys":)";
  append_filter_keys(out, event);
  append_member(out, R"(,"Index":)", event.index());
  append_member(out, R"(,"Payload":{)", event.topic());
  out += ':';
  append_json(out, event.row(), Hide::for_events);
  out += "}}";
}

void append_json(std::string& out, const Batch& batch) {
  append_member(out, R"({"Index":)", batch.index());
  append_member(out, R"(,"Revision":)", batch.revision());
  out += R"(,"Events":[)";
  for (const Event& event : batch) {
    if (&event != batch.begin()) out += ',';
    append_json(out, event);
  }
  out += "]}";
}

std::string to_json(const Event& event) {
  std::string out;
  append_json(out, event);
  return out;
}

std::string to_json(const Batch& batch) {
  std::string out;
  append_json(out, batch);
  return out;
}

}  // namespace wakedb
