#pragma once

#include <string>
#include <vector>

#include "archive/index.h"
#include "copy/owed_erasures.h"

namespace wakedb::detail::archiving {

/// Rows that a database has forgotten. Its catalog tells which tables they are of.
struct Erasure {
  /// Those of `rows` that are of this table, which may be of another version of the schema.
  std::vector<const ForgottenRows*> rows_of(const StoredTable& table) const;

  std::shared_ptr<const Catalog> catalog;
  std::vector<ForgottenRows> rows = {};
};

/// Takes the past of those rows out of all of `index.lines`, and leaves the caller to commit them.
/// A base that has any of it, or whose runs have, is replaced together with those runs by one that
/// covers the same revisions.
void erase_rows(Index& index, const Erasure& erasure, const Database& database,
                const std::string& scratch);

}  // namespace wakedb::detail::archiving
