#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "store/head.h"
#include "txn/catalog.h"

// What can be checked of a record without looking at any stored row. Each step relies on those
// before it, and they throw as append_record() does.
namespace wakedb::detail {

/// Whether its fields can be read safely. Those that a later release added are passed over.
bool has_record_layout(std::string_view bytes);

/// Any bytes at all may be given, if they start at a multiple of 8.
const format::Record& checked_record(std::string_view bytes);

/// Its revision, chain, index and schema revision come after `head`, and so does its time unless it
/// says that the clock leapt.
void check_follows(const Head& head, const format::Record& record);

/// The catalog that a schema record brings in after `previous`, which is null for revision 0.
std::shared_ptr<const Catalog> checked_catalog(const format::Record& record,
                                               const Catalog* previous);

/// Each change has sound images, which differ and have one key, and a link that leads back.
void check_changes(const format::Record& record, const Catalog& catalog);

/// The change's image after or, for a delete, before.
Row changed_row(const format::Change& change, const StoredTable& table);

/// Names a row in a message: `table "tasks", key ["web",7]`.
std::string row_name(const Row& row);

}  // namespace wakedb::detail
