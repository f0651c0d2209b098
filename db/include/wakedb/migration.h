#pragma once

#include <wakedb/error.h>
#include <wakedb/options.h>
#include <wakedb/owned_text.h>

#include <string>
#include <vector>

namespace wakedb {

struct MigrationOptions {
  /// Makes every check, unique indexes included, and writes nothing.
  bool dry_run = false;
  OwnedText actor = {};
  OwnedText reason = {};
  /// Drops each table that the schema leaves out, which is otherwise refused.
  bool allow_drop = false;
  /// Follows the building of new indexes.
  ProgressFunction progress = {};
};

struct Migration {
  /// The revision that it took or, if it wrote nothing, the present one.
  Revision revision = 0;
  /// A short sentence for each difference. Empty if the database has this schema already.
  std::vector<std::string> changes;
};

}  // namespace wakedb
