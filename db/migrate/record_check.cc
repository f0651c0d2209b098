#include "migrate/record_check.h"

#include <fmt/format.h>
#include <wakedb/detail/evolution.h>
#include <wakedb/json.h>
#include <wakedb/limits.h>

#include <algorithm>
#include <array>

#include "os/bytes.h"
#include "os/secrecy.h"
#include "txn/consumer_keys.h"
#include "txn/row_entries.h"

namespace wakedb::detail {
namespace {

void require(bool holds, std::string_view fault) {
  if (holds) return;
  throw Error(ErrorCode::invalid_argument, fmt::format("the record is not valid: {}", fault));
}

/// The size of a vector that is read in place.
std::size_t aligned_size(const ByteVector* bytes) {
  if (bytes == nullptr) return 0;
  require(bytes->size() > 0 && reinterpret_cast<std::uintptr_t>(bytes->data()) % 8 == 0,
          "an image or a schema is empty or not aligned");
  return bytes->size();
}

bool has_ids(const format::TableIds* given, const StoredTable& table) {
  const auto same_name = [](const flatbuffers::String* name, const IndexDef& index) {
    return view_of(name) == index.name;
  };
  const std::vector<IndexDef>& indexes = table.definition->indexes;
  return view_of(given->name()) == table.definition->name && given->id() == table.space &&
         given->index_names()->size() == indexes.size() &&
         given->index_ids()->size() == indexes.size() &&
         std::equal(given->index_names()->begin(), given->index_names()->end(), indexes.begin(),
                    same_name) &&
         std::equal(given->index_ids()->begin(), given->index_ids()->end(),
                    table.index_spaces.begin());
}

bool lists_dropped_tables(const format::SchemaChange& change, const Schema& logged,
                          const Catalog& catalog) {
  const auto dropped = catalog.tables_in_history().subspan(catalog.tables().size());
  const auto is_listed = [](const format::DroppedTable* given, const StoredTable& table) {
    return view_of(given->name()) == table.definition->name && given->id() == table.space &&
           given->revision() == table.dropped_at;
  };
  if (logged.dropped_tables().size() != dropped.size()) return false;
  if (change.dropped() == nullptr) return dropped.empty();
  return change.dropped()->size() == dropped.size() &&
         std::equal(change.dropped()->begin(), change.dropped()->end(), dropped.begin(), is_listed);
}

/// The calls that read a record take it to be a stored one, and so speak of damage.
template <typename Read>
decltype(auto) as_argument(const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    require(error.code() != ErrorCode::damaged, error.what());
    throw;
  }
}

void check_link(const format::Change& change, Revision revision) {
  const Revision previous = change.previous_revision();
  require(previous < revision && (previous > 0 || change.previous_ordinal() == 0),
          "a change does not link to an earlier one");
  const bool existed = change.created() > 0 && change.created() <= previous;
  const bool is_insert = change.created() == revision;
  require(change.fate() != format::Fate::kept ? existed || is_insert
          : change.before() != nullptr        ? existed
                                              : is_insert,
          "a row has the wrong revision of creation");
}

/// Checks that a change has just what its fate leaves, and returns the bytes of its images.
std::uint64_t check_fate(const format::Change& change, bool may_have_lost) {
  using enum format::Fate;
  const format::Fate fate = change.fate();
  require(may_have_lost || (fate == kept && change.salt() == nullptr && change.hashes() == nullptr),
          "a change has lost something, and its record does not say so");
  const bool has_before = change.before() != nullptr;
  const bool has_after = change.after() != nullptr;
  require(fate == kept            ? has_before || has_after
          : fate == before_erased ? !has_before && has_after
                                  : fate <= expired && !has_before && !has_after,
          "a change has no image, or one that it should have lost");
  require(fate != expired || change.short_lived(), "a change has expired that was not short-lived");
  return aligned_size(change.before()) + aligned_size(change.after());
}

void check_shown(const format::Record& record) {
  const auto* shown = record.shown();
  std::uint32_t count = 0;
  for_each_change_in(record, [&](const format::Change& change, Link link) {
    const bool is_shown =
        shown == nullptr || (count < shown->size() && shown->Get(count) == link.ordinal);
    require(is_shown == has_image(change), "it hides a change, or shows one that is gone");
    if (is_shown) ++count;
  });
  require(shown == nullptr || (count == shown->size() && record.chain()),
          "it shows a change that is gone");
}

void check_erasure(const format::Record& record) {
  require(record.version() >= 2 && record.erasure()->size() > record.erasure_repeats() &&
              reinterpret_cast<std::uintptr_t>(record.erasure()->Data()) % 8 == 0,
          "its erasure is empty, not aligned or of format 1");
  for (const format::ErasedRow* row : *record.erasure()) {
    require(row->revision() < record.revision(), "it erases a change that does not come before it");
  }
}

/// Returns the bytes of their names and notes.
std::uint64_t check_shared_consumers(const format::Record& record) {
  if (record.consumers() == nullptr) return 0;
  require(record.version() >= 2, "it has consumers, but is of format 1");
  std::uint64_t bytes = 0;
  for (const format::SharedConsumer* consumer : *record.consumers()) {
    check_consumer_name(view_of(consumer->name()));
    if (const auto position = optional_view_of(consumer->position())) {
      require(position->size() == sizeof(Position) &&
                  from_bytes<Position>(*position).revision < record.revision(),
              "a consumer has a position that does not come before it");
    }
    bytes += consumer->name()->size();
    for (const format::SharedNote* note : *consumer->notes()) {
      require(note->key()->size() <= limits::note_key_bytes, "the key of a note is too long");
      bytes += note->key()->size() + view_of(note->value()).size();
    }
  }
  return bytes;
}

}  // namespace

bool has_record_layout(std::string_view bytes) {
  if (bytes.size() < 16 || bytes.size() > 2 * limits::transaction_bytes) return false;
  flatbuffers::Verifier::Options bounds;
  bounds.max_tables = static_cast<std::uint32_t>(bytes.size() / 8);
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(),
                                 bounds);
  return format::VerifyRecordBuffer(verifier);
}

const format::Record& checked_record(std::string_view bytes) {
  // An erasure gives each other change a salt of its own, which may take a record past the limit.
  if (bytes.size() > limits::transaction_bytes &&
      !(has_record_layout(bytes) && record_in(bytes).chain())) {
    throw Error(ErrorCode::limit_exceeded, fmt::format("the record is over the limit of {} MiB",
                                                       limits::transaction_bytes >> 20U));
  }
  require(has_record_layout(bytes), "its layout is broken");

  const format::Record& record = record_in(bytes);
  if (record.version() > format_version) {
    throw Error(ErrorCode::unsupported_format,
                fmt::format("the record has format {}, and this wakedb reads up to {}",
                            record.version(), format_version));
  }
  const bool has_changes = record.changes() != nullptr;
  const std::array kinds = {has_changes, record.schema_change() != nullptr,
                            record.erasure() != nullptr, record.first_revision().has_value()};
  require(std::ranges::count(kinds, true) > 0, "it has no schema and no changes to one");
  require(std::ranges::count(kinds, true) == 1 && (has_changes || record.consumers() == nullptr),
          "it has both a schema and changes, or is of two other kinds at once");
  require(has_changes || record.chain().has_value() == record.first_revision().has_value(),
          "it has lost what it cannot lose");
  if (record.schema_change() != nullptr) {
    aligned_size(record.schema_change()->schema());
    return record;
  }
  require(first_revision_of(record) > 0 && first_revision_of(record) <= record.revision() &&
              (!has_changes || record.changes()->size() > 0),
          "it has no schema and no changes to one");
  if (record.erasure() != nullptr) check_erasure(record);
  require(record.salt() == nullptr ||
              (record.salt()->size() == SaltSource::salt_bytes && record.version() >= 2),
          "its random bytes have the wrong length, or are in format 1");
  const std::vector<Revision> reverts = reverts_of(record);
  require(
      reverts.empty() || (has_changes && record.version() >= 2 && std::ranges::is_sorted(reverts) &&
                          reverts.back() < record.revision()),
      "it reverts what it cannot");
  check_shown(record);
  std::uint64_t image_bytes = check_shared_consumers(record);
  for_each_change_in(record, [&](const format::Change& change, Link) {
    image_bytes += check_fate(change, record.chain().has_value());
  });
  // Otherwise a small record could take any time to check.
  require(image_bytes <= bytes.size(), "its images overlap");
  return record;
}

void check_follows(const Head& head, const format::Record& record) {
  if (first_revision_of(record) != head.next_revision()) {
    throw Error(ErrorCode::conflict, fmt::format("the record is of revision {}, but {} comes next",
                                                 record.revision(), head.next_revision()));
  }
  if (head.started() && record.previous_chain() != head.chain) {
    throw Error(ErrorCode::other_history,
                fmt::format("the record belongs to another history: it follows a different "
                            "revision {}",
                            head.revision));
  }
  const auto leapt_from = record.leapt_from();
  require(!leapt_from || (head.started() && *leapt_from == head.time_microseconds),
          "it misstates the time of the record before");
  require(!head.started() || record.time() >= head.time_microseconds ||
              (leapt_from && record.version() >= 2),
          "its time goes back, and it does not say that the clock leapt");
  require(!head.last_index() || (record.index() && *record.index() >= head.index),
          "the caller's index in it goes back");
  require(record.schema_revision() ==
              (record.schema_change() != nullptr ? record.revision() : head.schema_revision),
          "it names the wrong schema");
}

std::shared_ptr<const Catalog> checked_catalog(const format::Record& record,
                                               const Catalog* previous) {
  const format::SchemaChange& change = *record.schema_change();
  const Schema schema = as_argument([&] { return deserialize_schema(view_of(change.schema())); });
  if (previous != nullptr) {
    if (const auto obstacles = differences(previous->schema(), schema).obstacles;
        !obstacles.empty()) {
      throw Error(ErrorCode::schema_mismatch,
                  fmt::format("the record's schema would misread rows: {}", obstacles.front()));
    }
  }
  auto catalog = std::make_shared<const Catalog>(schema, record.revision(), previous);
  require(change.next_id() == catalog->next_space() &&
              change.tables()->size() == catalog->tables().size() &&
              std::equal(change.tables()->begin(), change.tables()->end(),
                         catalog->tables().begin(), has_ids) &&
              lists_dropped_tables(change, schema, *catalog),
          "it numbers its tables or secondary indexes wrongly");
  return catalog;
}

void check_changes(const format::Record& record, const Catalog& catalog) {
  std::string key_before;
  std::string key_after;
  IndexEntries entries;
  if (record.changes() == nullptr) return;
  for (const format::Change* change : *record.changes()) {
    const StoredTable& table = *as_argument([&] { return &catalog.table_in(change->table_id()); });
    require(table.dropped_at == 0, "it changes a table that was dropped");
    require(change->short_lived() == table.definition->history.has_value(),
            "a change misstates whether its table keeps a short history");
    if (change->fate() == format::Fate::expired) continue;
    check_link(*change, record.revision());
    const Row before{table.definition, view_of(change->before())};
    const Row after{table.definition, view_of(change->after())};
    if (!before.bytes.empty()) {
      verify_row(before);
      row_key(table, before, key_before);
    }
    if (after.bytes.empty()) continue;
    verify_row(after);
    row_key(table, after, key_after);
    if (!before.bytes.empty()) {
      require(key_before == key_after, "an update changes a key");
      require(!equal(before, after), "an update changes nothing");
    }
    // Computing the entries is what checks their size, which a small row cannot exceed.
    if (after.bytes.size() <= limits::indexed_value_bytes) continue;
    for (const IndexDef& index : table.definition->indexes) entries.compute(index, after.bytes);
  }
}

Row changed_row(const format::Change& change, const StoredTable& table) {
  return {table.definition, view_of(change.after() != nullptr ? change.after() : change.before())};
}

std::string row_name(const Row& row) {
  return fmt::format("table \"{}\", key {}", row.table->name, key_to_json(row));
}

}  // namespace wakedb::detail
