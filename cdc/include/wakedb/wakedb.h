#pragma once

// All of wakedb. Each of these can also be included alone, which compiles faster.
//
// What they declare keeps working in every later release, except for namespace wakedb::detail, the
// folder detail/, and calls or members that have a type from there.

#include <wakedb/admin.h>
#include <wakedb/archive.h>
#include <wakedb/consumer.h>
#include <wakedb/database.h>
#include <wakedb/failover.h>
#include <wakedb/forget.h>
#include <wakedb/json.h>
#include <wakedb/limits.h>
#include <wakedb/log_query.h>
#include <wakedb/reconciler.h>
#include <wakedb/relay_wait.h>
#include <wakedb/replica.h>
#include <wakedb/revert.h>
#include <wakedb/subscription.h>
#include <wakedb/version.h>
