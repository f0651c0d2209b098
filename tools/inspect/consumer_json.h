#pragma once

#include <wakedb/consumer.h>

#include <optional>
#include <string>

namespace wakedb::inspect {

/// "consumer" or "reconciler"
const char* kind_of(const ConsumerStatus& consumer);
/// "retrying" or "terminal"
const char* status_of(const KeyFailure& failure);

/// Given the time, it marks each failure whose stored retry time has passed as "overdue".
std::string consumer_json(const ConsumerStatus& consumer, std::optional<Time> now = {});

}  // namespace wakedb::inspect
