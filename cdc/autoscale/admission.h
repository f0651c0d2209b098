#pragma once

#include "autoscale/autoscaler.h"
#include "group_records.h"

namespace wakedb::autoscale {

/// Throws Refusal, naming the field, unless all in the group's rows is fit to give to providers.
void admit(const GroupRecords& records, const Configuration& configuration);

}  // namespace wakedb::autoscale
