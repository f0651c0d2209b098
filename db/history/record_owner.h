#pragma once

#include <wakedb/change.h>

#include <functional>
#include <memory>
#include <mutex>

#include "log/frame.h"
#include "txn/catalog.h"
#include "txn/horizon.h"

namespace wakedb::detail {

struct KeptRecord {
  std::string_view bytes;
  std::shared_ptr<const void> keeper;
};

/// The record of a frame of `segment`, without what has expired and is still waiting for a pack.
KeptRecord readable_record(const Frame& frame, const std::shared_ptr<const Segment>& segment,
                           const Horizon& horizon);

/// An entry of a row's history holds only its own change. The rest of a transaction may be much
/// larger and must be unpacked, so that is put off until someone asks for it.
struct Excerpt {
  std::string_view whole() const {
    std::call_once(once, [this] { loaded = load(); });
    return loaded.bytes;
  }

  /// Which of the whole record's shown changes it is.
  std::size_t ordinal = 0;
  std::function<KeptRecord()> load;
  mutable std::once_flag once;
  mutable KeptRecord loaded;
};

/// What a Transaction needs in order to stay readable. Many share one.
struct RecordOwner {
  std::shared_ptr<const void> keeper;
  std::shared_ptr<const Catalog> catalog;
  /// Null if the transaction views its whole record.
  std::unique_ptr<const Excerpt> excerpt = {};
};

/// Reads the images of a change of `record` as rows of `catalog`.
inline void read_images(const format::Record& record, const format::Change& change,
                        const Catalog& catalog, std::optional<Row>& before,
                        std::optional<Row>& after) {
  const TableDef* table = catalog.table_in(change.table_id()).definition;
  const auto read = [&](const ByteVector* bytes, Revision modified, std::optional<Row>& image) {
    if (bytes == nullptr) return image.reset();
    image.emplace(Row{table, view_of(bytes), change.created(), modified});
  };
  read(change.before(), change.previous_revision(), before);
  read(change.after(), record.revision(), after);
}

/// The same as a Change. `catalog` must keep the images alive.
inline Change change_in(const format::Record& record, const format::Change& change,
                        std::shared_ptr<const Catalog> catalog) {
  std::optional<Row> before;
  std::optional<Row> after;
  read_images(record, change, *catalog, before, after);
  return {std::move(catalog), before, after, change.fate() == format::Fate::before_erased};
}

}  // namespace wakedb::detail
