#include "admin/histories.h"

#include <wakedb/json.h>

#include <fstream>

#include "log/frame_reader.h"
#include "log/record.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

void change_something(WriteTxn& txn, std::mt19937_64& random) {
  const auto id = static_cast<std::int64_t>(random() % 40);
  const std::string word = std::to_string(random() % 9);
  switch (random() % 8) {
    case 0:
    case 1:
      txn.erase(things::tasks, "web", id);
      break;
    case 2:
      txn.put(
          things::counters,
          {.name = word, .value = id, .payload = std::vector<std::uint8_t>(random() % 6000, 7)});
      break;
    case 3:
      txn.set_consumer_position("reader", txn.position());
      id % 2 == 0 ? txn.set_note("reader", word, "later") : txn.erase_note("reader", word);
      break;
    default:
      txn.put(things::tasks, {.project = "web",
                              .id = id,
                              .slug = std::to_string(id),
                              .owner = std::string(id % 8 == 0 ? 600 : 1, 'o') + word,
                              .tags = {{word, "all"}},
                              .note = word});
  }
}

}  // namespace

void write_history(const Database& db, int transactions, std::mt19937_64& random) {
  for (int i = 1; i <= transactions; ++i) {
    if (i % 25 == 0) {
      db.migrate(i % 50 == 0 ? things::schema() : things_with("by_rank=rank", "by_note=note"));
    }
    const auto index = i % 3 == 0 ? std::optional(db.last_index().value_or(0) + 1) : std::nullopt;
    db.write({.actor = "ana", .index = index}, [&](WriteTxn& txn) {
      for (auto left = random() % 4; left > 0; --left) change_something(txn, random);
    });
  }
}

std::string contents(const Reader& reader) {
  std::string text;
  const Schema schema = reader.schema();
  for (const TableDef& table : schema.tables()) {
    for (const Row& row : reader.scan(table)) {
      text += to_json(row) + std::to_string(row.created) + "," + std::to_string(row.modified);
    }
    for (const IndexDef& index : table.indexes) {
      text += index.name;
      for (const Row& row : reader.scan(index)) text += key_to_json(row);
    }
  }
  return text;
}

std::vector<std::string> records(const Database& db) {
  std::vector<std::string> all;
  LogReader log = db.read_log(db.snapshot().floor());
  while (const auto transaction = log.next(Wait::none())) all.emplace_back(transaction->record());
  return all;
}

std::vector<std::string> segments_of(const std::string& path) {
  const detail::Segments segments(detail::Location(path, {}));
  std::vector<std::string> files;
  for (const detail::Place start : segments.list()) files.push_back(segments.path_of(start));
  return files;
}

std::map<std::string, std::string> files_of(const std::string& path) {
  std::map<std::string, std::string> files;
  for (const std::string& file : segments_of(path)) files[file] = read_file(file);
  for (const std::string& name : detail::FileSystem::system().list(path)) {
    if (name == "log" || name == "control" || name == "tables.mdb-lock") continue;
    files[name] = read_file(std::string(path).append("/").append(name));
  }
  return files;
}

void flip(const std::string& file, std::uint64_t offset, unsigned bits) {
  std::fstream stream(file, std::ios::in | std::ios::out | std::ios::binary);
  const auto byte = static_cast<unsigned>(stream.seekg(static_cast<std::streamoff>(offset)).get());
  ASSERT_TRUE(
      stream.seekp(static_cast<std::streamoff>(offset)).put(static_cast<char>(byte ^ bits)));
}

std::vector<FramePlace> frames_of(const std::string& path) {
  detail::Segments segments(detail::Directory(path, {.read_only = true}).location());
  detail::FrameReader frames(segments, 0);
  std::vector<FramePlace> places;
  for (Revision next = 0; const auto frame = frames.try_next();) {
    places.push_back({frames.segment()->path, frame->place - frames.segment()->start,
                      frame_bytes(*frame), next, !frame->record.empty()});
    if (!frame->record.empty()) ++next;
  }
  return places;
}

FramePlace frame_of(const std::string& path, Revision revision) {
  for (const FramePlace& frame : frames_of(path)) {
    if (frame.has_record && frame.revision == revision) return frame;
  }
  throw std::logic_error("there is no such revision");
}

Forgery::Forgery(const std::string& bytes) {
  const format::Record& record = detail::record_in(bytes);
  revision = record.revision();
  time = record.time();
  previous_chain = record.previous_chain();
  schema_revision = record.schema_revision();
  index = record.index();
  for (const format::Change* change : *record.changes()) {
    changes.push_back({change->table_id(), std::string(detail::view_of(change->before())),
                       std::string(detail::view_of(change->after())), change->created(),
                       change->previous_revision(), change->previous_ordinal()});
  }
}

std::string Forgery::bytes() const {
  flatbuffers::FlatBufferBuilder builder;
  const auto image = [&](const std::string& row) {
    return row.empty() ? flatbuffers::Offset<detail::ByteVector>()
                       : detail::add_bytes(builder, row);
  };
  std::vector<flatbuffers::Offset<format::Change>> built;
  for (const Change& change : changes) {
    const auto after = image(change.after);
    built.push_back(format::CreateChange(builder, change.table, image(change.before), after,
                                         change.created, change.previous_revision,
                                         change.previous_ordinal));
  }
  builder.Finish(format::CreateRecord(builder, revision, time, previous_chain, schema_revision, 0,
                                      0, 0, index, builder.CreateVector(built), 0, version));
  return std::string(detail::view_of(builder));
}

AdminTest::AdminTest() : random(seed()) {
  Options quick = small_limits;
  quick.durability = Durability::buffered;
  reopen(quick);
}

}  // namespace wakedb::testing
