#pragma once

#include <wakedb/consumer.h>

#include <string>

namespace wakedb::inspect {

/// "consumer" or "reconciler"
const char* kind_of(const ConsumerStatus& consumer);
/// "retrying" or "terminal"
const char* status_of(const KeyFailure& failure);

std::string consumer_json(const ConsumerStatus& consumer);

}  // namespace wakedb::inspect
