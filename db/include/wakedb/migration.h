#pragma once

#include <wakedb/error.h>
#include <wakedb/owned_text.h>

#include <string>
#include <vector>

namespace wakedb {

struct MigrationOptions {
  /// Makes every check, unique indexes included, and writes nothing.
  bool dry_run = false;
  OwnedText actor = {};
  OwnedText reason = {};
};

struct Migration {
  /// The revision that it took or, if it wrote nothing, the present one.
  Revision revision = 0;
  /// A short sentence for each difference. Empty if the database has this schema already.
  std::vector<std::string> changes;
};

}  // namespace wakedb
