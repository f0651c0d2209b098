#include <wakedb/snapshot.h>

#include "os/bytes.h"
#include "txn/consumer_keys.h"
#include "txn/horizon.h"
#include "txn/row_entries.h"
#include "txn/source.h"

namespace wakedb {
namespace {

/// The program's version of the table if it misses a copied field, and otherwise null.
const TableDef* if_misses_copies(const detail::Catalog& catalog, const TableDef* table) {
  return table != nullptr && catalog.match(*table).program_misses_copies ? table : nullptr;
}

}  // namespace

detail::Source& Reader::source() const {
  if (!source_) throw Error(ErrorCode::misuse, "this snapshot was moved from");
  source_->fork_guard().check();
  return *source_;
}

Position Reader::position() const { return {source().head().revision, source().head().chain}; }

Time Reader::time() const { return Time(Time::duration(source().head().time_microseconds)); }

Revision Reader::floor() const { return source().head().floor; }

Revision Reader::floor(TableRef table) const {
  return source().horizon().floor_of(source().catalog().table_in_history(table).space);
}

Revision Reader::last_erasure() const { return detail::last_erasure(source().store()); }

std::optional<std::uint64_t> Reader::last_index() const { return source().head().last_index(); }

Schema Reader::schema() const { return source().catalog().schema(); }

std::optional<Row> Reader::get(TableRef table, const KeyRef& key) const& {
  detail::Source& from = source();
  const detail::StoredTable& stored = from.catalog().table(table);
  const auto entry = from.find_row(detail::row_key(stored, key, from.scratch_key()));
  if (!entry) return std::nullopt;
  if (const TableDef* older = if_misses_copies(from.catalog(), table.definition)) {
    detail::refuse_unknown_copy(detail::row_of(stored, *entry), *older);
  }
  return detail::row_of(stored, *entry);
}

Scan Reader::scan(TableRef table) const& {
  const detail::Catalog& catalog = source().catalog();
  return {source_, {catalog.table(table).definition}, if_misses_copies(catalog, table.definition)};
}

Scan Reader::scan(const IndexDef& index) const& {
  // Matching the table also keeps the index's schema alive as long as the catalog.
  source().catalog().table(*index.table);
  return {source_, {index.table, &index}, if_misses_copies(source().catalog(), index.table)};
}

Scan Reader::scan_index(TableRef table, std::string_view index) const& {
  const TableDef* definition = source().catalog().table(table).definition;
  return scan((table.definition != nullptr ? table.definition : definition)->index(index));
}

Scan Reader::fix(Scan scan, std::span<const Value> values) {
  for (const Value& value : values) scan = std::move(scan).eq(value);
  return scan;
}

std::vector<ConsumerPosition> Reader::consumers() const {
  return detail::consumers_in(source().store());
}

std::optional<Position> Reader::consumer_position(std::string_view consumer) const {
  const auto entry = source().store().find(detail::position_key(consumer));
  if (!entry) return std::nullopt;
  return detail::from_bytes<Position>(entry->data);
}

std::optional<std::string_view> Reader::note(std::string_view consumer,
                                             std::string_view key) const& {
  const auto entry = source().store().find(detail::note_key(consumer, key));
  if (!entry) return std::nullopt;
  return entry->data;
}

std::vector<Note> Reader::notes(std::string_view consumer, std::string_view prefix) const& {
  std::vector<Note> all;
  for (detail::StoreCursor cursor(source().store(), detail::note_range(consumer, prefix));
       cursor.valid(); cursor.advance()) {
    all.push_back({detail::note_in(cursor.key()), cursor.entry().data});
  }
  return all;
}

}  // namespace wakedb
