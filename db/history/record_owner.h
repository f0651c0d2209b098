#pragma once

#include <memory>

#include "log/segment.h"
#include "txn/catalog.h"

namespace wakedb::detail {

/// What a Transaction needs in order to stay readable. Many share one.
struct RecordOwner {
  std::shared_ptr<const Segment> segment;
  std::shared_ptr<const Catalog> catalog;
};

/// A change of `record`, with its images read as rows of `catalog`, which must keep them alive.
inline Change change_in(const format::Record& record, const format::Change& change,
                        std::shared_ptr<const Catalog> catalog) {
  const TableDef* table = catalog->table_in(change.table_id()).definition;
  const auto image = [&](const ByteVector* bytes, Revision modified) -> std::optional<Row> {
    if (bytes == nullptr) return std::nullopt;
    return Row{table, view_of(bytes), change.created(), modified};
  };
  return {std::move(catalog), image(change.before(), change.previous_revision()),
          image(change.after(), record.revision())};
}

}  // namespace wakedb::detail
