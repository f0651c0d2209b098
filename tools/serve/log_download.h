#pragma once

#include <wakedb/log_query.h>

#include "serve/download.h"
#include "serve/log_search.h"

// Transactions as `wakedb log` and `wakedb history` print them.
namespace wakedb::serve {

Response download_log(const Call& call, LogSearch::Of subject, Format format);
Response download_transaction(Site& site, LogEntry entry, Format format);

}  // namespace wakedb::serve
