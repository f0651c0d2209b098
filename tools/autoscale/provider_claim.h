#pragma once

#include <wakedb/database.h>

#include "settings.h"

namespace wakedb::autoscale {

/// Throws ErrorCode::conflict if the database's servers came, or are coming, from another provider,
/// and not_found if their directory is missing. Either would make every server look gone.
void check_provider(const Database& db, const ProviderChoice& provider);

/// The same, and then records it as the database's provider. It makes a local one's directory.
void claim_provider(const Database& db, const ProviderChoice& provider);

}  // namespace wakedb::autoscale
