#include "copy/floor_copy.h"

#include "history/past.h"
#include "history/record_finder.h"
#include "history/trim.h"
#include "os/bytes.h"
#include "txn/row_entries.h"

namespace wakedb::detail {
namespace {

/// Any place but 0, where a log must begin with revision 0.
constexpr Place floor_place = Segment::first_bytes;

void commit_entries(const VersionedMap& entries, const Checkpoint& tables) {
  CheckpointWriter writer(tables);
  for (const auto* node = entries.in_order().first_at_or_after({}); node != nullptr;
       node = node->next()) {
    writer.put(node->key(), node->at(0)->entry);
  }
  writer.commit();
}

void copy_rows(Source& past, const Checkpoint& tables) {
  // LMDB keeps what a transaction writes on the heap, and an index entry may take a page.
  constexpr std::size_t commit_keys = 8000;
  constexpr std::uint64_t commit_bytes = std::uint64_t{32} << 20;
  std::optional<VersionedMap> entries(std::in_place);
  std::uint64_t bytes = 0;
  RowEntries row_entries;
  std::string key;
  for (const StoredTable& table : past.catalog().tables()) {
    ScanPlan everything;
    everything.shape.table = table.definition;
    const auto rows = past.open(everything);
    for (Row row; rows->next(row);) {
      row_entries.write(*entries, 0, table, {}, past.find_row(row_key(table, row, key)).value());
      bytes += row.bytes.size();
      if (entries->size() < commit_keys && bytes < commit_bytes) continue;
      commit_entries(*entries, tables);
      entries.emplace();
      bytes = 0;
    }
  }
  commit_entries(*entries, tables);
}

}  // namespace

Place copy_floor(HeldDatabase& source, NewDatabase& made, const Options& options) {
  const State& now = source.state();
  const Revision floor = now.head.floor;
  const FoundRecord found = find_record(source.engine(), now, floor);
  const std::shared_ptr<Engine> borrowed(std::shared_ptr<void>(), &source.engine());
  const std::shared_ptr<Source> past = snapshot_at(borrowed, floor);

  flatbuffers::FlatBufferBuilder trim;
  encode_trim(trim, floor, floor_place, made.location().clock.now(), "replay");
  const Payload payload{.record = found.frame.record, .bookkeeping = view_of(trim)};
  made.start_log(payload, floor_place);

  const format::Record& record = record_in(found.frame.record);
  const Place record_place = floor_place + sizeof(FileHeader);
  const Head head{.end = record_place + frame_bytes(payload),
                  .record_place = record_place,
                  .revision = floor,
                  .chain = found.frame.header.record_hash,
                  .time_microseconds = record.time(),
                  .schema_revision = record.schema_revision(),
                  .has_index = record.index() ? 1U : 0U,
                  .index = record.index().value_or(0),
                  .floor = floor,
                  .floor_place = floor_place};

  const Checkpoint tables(made.location(), made.location() / names::tables, options, nullptr);
  copy_rows(*past, tables);
  CheckpointWriter writer(tables);
  writer.put(Head::key, {bytes_of(head)});
  for (const Space space : {spaces::schemas, spaces::leaps}) {
    for (StoreCursor kept(now.view, {make_key(space), revision_key(space, floor + 1)});
         kept.valid(); kept.advance()) {
      writer.put(kept.key(), kept.entry());
    }
  }
  writer.put(revision_key(spaces::marks, floor), {bytes_of(record_place)});
  writer.put(make_key(spaces::settings, last_trim_setting), {payload.bookkeeping});
  writer.commit();
  return found.frame.end;
}

}  // namespace wakedb::detail
