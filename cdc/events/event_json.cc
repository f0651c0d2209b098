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

void append_strings(std::string& out, std::span<const std::string_view> strings) {
  out += '[';
  std::string_view separator;
  for (const std::string_view text : strings) {
    append_member(out, separator, text);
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
  if (event.table().filter_keys.empty()) {
    out += "null";
  } else {
    append_strings(out, event.filter_keys());
  }
  append_member(out, R"(,"Index":)", event.index());
  if (event.past_erased()) out += R"(,"Erased":true)";
  append_member(out, R"(,"Payload":{)", event.topic());
  out += ':';
  append_json(out, event.row(), Hide::for_events);
  out += "}}";
}

void detail::append_frame_opening(std::string& out, const Batch& batch) {
  append_member(out, R"({"Index":)", batch.index());
  append_member(out, R"(,"Revision":)", batch.revision());
  if (!batch.erased_topics().empty()) {
    out += R"(,"Erased":)";
    append_strings(out, batch.erased_topics());
  }
  out += R"(,"Events":[)";
}

void append_json(std::string& out, const Batch& batch) {
  detail::append_frame_opening(out, batch);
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
