#include "nats/stream_settings.h"

#include <fmt/format.h>
#include <simdjson.h>
#include <wakedb/error.h>

#include <algorithm>
#include <array>
#include <string>

#include "nats/connection.h"
#include "nats/record_stream.h"

namespace wakedb::nats {
namespace {

struct HarmfulSetting {
  std::string_view name;
  /// As JSON. If it is empty, any value that turns the setting on does harm.
  std::string_view value;
  bool harms_events;
  std::string_view harm;
};

constexpr std::array<HarmfulSetting, 9> harmful_settings{{
    {"retention", R"("interest")", true, "drops whatever no consumer is waiting for"},
    {"retention", R"("workqueue")", false, "gives each record to only one follower"},
    {"discard_new_per_subject", "", true, "refuses the later changes of a row"},
    {"max_msgs_per_subject", "", false, "drops records, since they all have one subject"},
    {"subject_delete_marker_ttl", "", true, "makes the server add messages among the relay's"},
    {"sources", "", true, "adds the messages of other streams among the relay's"},
    {"subject_transform", "", true, "changes the subjects that readers go by"},
    {"no_ack", "", true, "keeps the relay from learning what was stored"},
    {"mirror", "", true, "lets nothing be published to it"},
}};

bool is_harmful(const HarmfulSetting& setting, std::string_view value) {
  constexpr std::array<std::string_view, 6> off{"null", "false", "0", "-1", "[]", "{}"};
  return setting.value.empty() ? std::ranges::find(off, value) == off.end()
                               : value == setting.value;
}

}  // namespace

void check_settings(std::string_view stream, std::string_view answer, Content content) {
  simdjson::dom::parser parser;
  simdjson::dom::object settings;
  if (parser.parse(answer.data(), answer.size())["config"].get(settings) != simdjson::SUCCESS) {
    throw Outage("the server did not give the stream's settings");
  }
  for (const HarmfulSetting& setting : harmful_settings) {
    simdjson::dom::element found;
    if (settings[setting.name].get(found) != simdjson::SUCCESS) continue;
    const std::string value = simdjson::minify(found);
    if (!is_harmful(setting, value) || (content == Content::events && !setting.harms_events)) {
      continue;
    }
    throw Error(ErrorCode::conflict,
                fmt::format("stream {} has {} set to {}, which {}: use a stream without that",
                            stream, setting.name, value, setting.harm));
  }
  Sequence most = 0;
  if (content == Content::records && settings["max_msgs"].get(most) == simdjson::SUCCESS &&
      most > 0 && most <= padding_messages) {
    throw Error(ErrorCode::conflict,
                fmt::format("stream {} has max_msgs set to {}, and a promotion takes {}: raise it",
                            stream, most, padding_messages + 1));
  }
}

}  // namespace wakedb::nats
