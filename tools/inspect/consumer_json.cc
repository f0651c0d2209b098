#include "inspect/consumer_json.h"

#include <fmt/format.h>

#include "program/json_string.h"

namespace wakedb::inspect {

const char* kind_of(const ConsumerStatus& consumer) {
  return consumer.is_reconciler ? "reconciler" : "consumer";
}

const char* status_of(const KeyFailure& failure) {
  return failure.terminal() ? "terminal" : "retrying";
}

std::string consumer_json(const ConsumerStatus& consumer, std::optional<Time> now) {
  std::string json =
      fmt::format(R"({{"name":{},"revision":{},"lag":{},"kind":"{}","active":{},"trimmed":{},)"
                  R"("in_snapshot":{},"requeued":{},"failures":[)",
                  program::json_string(consumer.name), consumer.position.revision, consumer.lag,
                  kind_of(consumer), consumer.active, consumer.trimmed, consumer.in_snapshot,
                  consumer.requeued);
  for (const KeyFailure& failure : consumer.failures) {
    if (json.back() != '[') json += ',';
    json += fmt::format(
        R"({{"key":{},"status":"{}","attempts":{},"since":{},"next_retry":{}{},"error":{}}})",
        program::json_string(failure.key), status_of(failure), failure.attempts, failure.since,
        failure.retry_at ? program::json_string(to_string(*failure.retry_at)) : "null",
        failure.retry_at && failure.retry_at < now ? R"(,"overdue":true)" : "",
        program::json_string(failure.reason));
  }
  return json + "]}";
}

}  // namespace wakedb::inspect
