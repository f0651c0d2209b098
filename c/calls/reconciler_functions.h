#pragma once

#include <wakedb/reconciler.h>
#include <wakedb/wakedb_c.h>

#include <memory>

#include "handles/connection.h"

namespace wakedb::c {

/// Sets the functions of `options` to call those that C gave. `connection` must outlive them.
void set_functions(ReconcilerOptions& options, const wakedb_reconciler_options& given,
                   std::shared_ptr<Context> context, const Connection& connection);

/// It views the text of `failure`.
wakedb_key_failure failure_of(const KeyFailure& failure);

}  // namespace wakedb::c
