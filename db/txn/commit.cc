#include "txn/commit.h"

#include <algorithm>

#include "txn/write_set.h"

namespace wakedb::detail {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

Offset<ByteVector> add_image(FlatBufferBuilder& builder, std::string_view image) {
  return image.empty() ? Offset<ByteVector>() : add_bytes(builder, image);
}

/// Returns how many rows changed. If none did, `builder` is left empty.
std::size_t encode_record(FlatBufferBuilder& builder, const WriteSet& writes, const Clock& clock) {
  std::vector<Offset<format::Change>> changes;
  changes.reserve(writes.rows().size());
  for (const WriteSet::RowChange& row : writes.rows()) {
    if (!row.changed) continue;
    const auto after = add_image(builder, row.after);
    const auto before = add_image(builder, row.before.data);
    const Revision created = row.before.data.empty() ? writes.next_revision() : row.before.created;
    changes.push_back(format::CreateChange(builder, row.table->space, before, after, created,
                                           row.before.modified, row.before.ordinal));
  }
  if (changes.empty()) return 0;
  finish_record(builder, writes.head(), writes.info(), clock.now(),
                {.changes = builder.CreateVector(changes)});
  return changes.size();
}

void encode_bookkeeping(FlatBufferBuilder& builder, const WriteSet& writes,
                        std::optional<std::uint64_t> index) {
  std::vector<Offset<format::Setting>> settings;
  settings.reserve(writes.settings().size());
  for (const auto& [key, value] : writes.settings()) {
    const auto stored_value = value ? add_bytes(builder, *value) : Offset<ByteVector>();
    settings.push_back(format::CreateSetting(builder, add_bytes(builder, key), stored_value));
  }
  const auto stored_settings = builder.CreateVector(settings);
  format::BookkeepingBuilder bookkeeping(builder);
  bookkeeping.add_settings(stored_settings);
  if (index) bookkeeping.add_index(*index);
  builder.Finish(bookkeeping.Finish());
}

void log_writes(Engine::Writer& writer, const WriteSet& writes, const Directory& directory,
                LoggedCommit& logged) {
  const TxnInfo& info = writes.info();
  Payload payload;
  FlatBufferBuilder record(writes.log_bytes());
  logged.commit.changes = encode_record(record, writes, directory.location().clock);
  if (logged.commit.changes > 0) {
    payload.record = view_of(record);
    logged.commit.revision = writes.next_revision();
  }

  FlatBufferBuilder bookkeeping;
  const bool index_moves_alone =
      payload.record.empty() && info.index && info.index != writes.head().last_index();
  // An index of its own could be higher than that of the next record to come.
  if (index_moves_alone || !payload.record.empty()) directory.refuse_if_replica();
  if (index_moves_alone || !writes.settings().empty()) {
    encode_bookkeeping(bookkeeping, writes, index_moves_alone ? info.index : std::nullopt);
    payload.bookkeeping = view_of(bookkeeping);
  }
  if (!payload.record.empty() || !payload.bookkeeping.empty()) logged.end = writer.append(payload);
}

}  // namespace

LoggedCommit log_transaction(Engine& engine, const TxnInfo& info,
                             const Database::TxnFunction& function) {
  engine.check_may_write();
  engine.folder().pace_writer();
  LoggedCommit logged;
  std::exception_ptr abort;
  {
    Engine::Writer writer(engine);
    logged = {{.revision = writer.state().head.revision}, writer.state().head.end};
    std::shared_ptr<WriteSet> writes;
    try {
      writes = std::make_shared<WriteSet>(writer.state(), info, engine.allows_any_type());
      writes->run(function);
    } catch (...) {
      abort = std::current_exception();
    }
    engine.fork_guard().check();
    if (!abort) log_writes(writer, *writes, engine.directory(), logged);
  }
  if (abort) {
    // The reason for aborting may rest on commits that a crash could still take back.
    engine.settle(logged.end);
    std::rethrow_exception(abort);
  }
  return logged;
}

void finish_record(FlatBufferBuilder& builder, const Head& head, const TxnInfo& info, Time now,
                   const RecordBody& body) {
  const auto type = add_text(builder, info.type.name);
  const auto actor = add_text(builder, info.actor);
  const auto reason = add_text(builder, info.reason);
  const Revision revision = head.next_revision();

  format::RecordBuilder record(builder);
  record.add_revision(revision);
  record.add_time(std::max<std::int64_t>(now.time_since_epoch().count(), head.time_microseconds));
  record.add_previous_chain(head.chain);
  record.add_schema_revision(body.schema_change.IsNull() ? head.schema_revision : revision);
  if (const auto index = info.index ? info.index : head.last_index()) record.add_index(*index);
  record.add_type(type);
  record.add_actor(actor);
  record.add_reason(reason);
  record.add_changes(body.changes);
  record.add_schema_change(body.schema_change);
  builder.Finish(record.Finish());
}

}  // namespace wakedb::detail
