#pragma once

#include <wakedb/database.h>
#include <wakedb/subscription.h>

#include <string_view>

namespace scheduler {

/// Prints the events that have come since the last call.
void print_new_events(wakedb::Subscription& feed);

/// Prints each node with its jobs.
void print_nodes(const wakedb::Database& db);

/// Prints every change to one job, with who made it and why.
void print_history(const wakedb::Database& db, std::string_view job_name);

}  // namespace scheduler
