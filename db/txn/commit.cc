#include "txn/commit.h"

#include <fmt/format.h>
#include <wakedb/detail/in_quotes.h>
#include <wakedb/detail/own_writes.h>
#include <wakedb/limits.h>

#include "txn/clock_leaps.h"

namespace wakedb::detail {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

Offset<ByteVector> add_image(FlatBufferBuilder& builder, std::string_view image) {
  return image.empty() ? Offset<ByteVector>() : add_bytes(builder, image);
}

std::vector<Offset<format::Change>> add_row_changes(FlatBufferBuilder& builder,
                                                    const WriteSet& writes) {
  std::vector<Offset<format::Change>> changes;
  changes.reserve(writes.rows().size());
  for (const WriteSet::RowChange& row : writes.rows()) {
    if (!row.changed) continue;
    const auto after = add_image(builder, row.after);
    const auto before = add_image(builder, row.before.data);
    const Revision created = row.before.data.empty() ? writes.next_revision() : row.before.created;
    changes.push_back(format::CreateChange(builder, row.table->space, before, after, created,
                                           row.before.modified, row.before.ordinal,
                                           row.table->definition->history.has_value()));
  }
  return changes;
}

/// Whether the changes move a consumer on, or at least add nothing to the tables.
bool may_use_reserve(const Settings& settings) {
  bool grows = settings.changes().empty();
  for (const auto& [key, change] : settings.changes()) {
    if (space_of(key) == spaces::consumers) return true;
    if (change.after && change.after->size() > change.before.value_or("").size()) grows = true;
  }
  return !grows;
}

/// Returns the end of the frame, or nothing if there was nothing to log.
std::optional<Place> log_bookkeeping(Engine& engine, Engine::Writer& writer, WriteSet& writes) {
  std::optional<std::uint64_t> index = writes.info().index;
  if (index == writes.head().last_index()) index.reset();
  // An index of its own could be higher than that of the next record to come.
  if (index) engine.directory().refuse_if_replica();
  if (const std::optional<std::string> shared = mark_unshared(writes.settings())) {
    if (engine.directory().replica()) {
      throw Error(
          ErrorCode::read_only,
          fmt::format("consumer {} commits together with rows on the primary, so this "
                      "replica keeps it as it is there: run, move or drop it on the primary",
                      in_quotes(*shared)));
    }
    engine.control().consumers_in_step = 0;
  }
  FlatBufferBuilder builder;
  const std::string_view bookkeeping = writes.settings().encode(builder, index);
  if (bookkeeping.empty()) return std::nullopt;
  return writer.append({.bookkeeping = bookkeeping}, may_use_reserve(writes.settings())
                                                         ? LogWriter::Space::position
                                                         : LogWriter::Space::ordinary);
}

}  // namespace

void log_writes(Engine& engine, Engine::Writer& writer, WriteSet& writes, LoggedCommit& logged) {
  // The rows that the transaction replaced are about to be read again.
  writer.state().view.checkpoint->pages().check_not_cut();
  FlatBufferBuilder record(writes.log_bytes());
  const std::vector<Offset<format::Change>> changes = add_row_changes(record, writes);
  if (changes.empty()) {
    logged.end = log_bookkeeping(engine, writer, writes).value_or(logged.end);
    return;
  }
  engine.directory().refuse_if_replica();
  std::atomic<std::uint32_t>& in_step = engine.control().consumers_in_step;
  const bool has_marks = in_step == 0;
  RecordBody body{.changes = record.CreateVector(changes)};
  body.salt = add_bytes(record, writer.salt());
  body.consumers =
      share_consumers(record, writes.settings(), writes.touched_consumers(), has_marks);
  finish_record(record, writes.head(), writes.info(), engine.location().clock.now(), body);
  if (record.GetSize() > limits::transaction_bytes) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("with the notes of consumers that it must take to replicas, the "
                            "transaction is over the limit of {} MiB",
                            limits::transaction_bytes >> 20U));
  }

  OwnWrites::notice(engine.directory().device_and_inode(), view_of(record));
  FlatBufferBuilder bookkeeping;
  logged.end = writer.append(
      {.record = view_of(record), .bookkeeping = writes.settings().encode(bookkeeping)});
  logged.commit = {writes.next_revision(), changes.size()};
  if (has_marks) in_step = 1;
}

LoggedCommit log_transaction(Engine& engine, const TxnInfo& info,
                             const std::function<void(WriteTxn&)>& function) {
  engine.check_may_write();
  engine.folds().pace_writer();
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
    if (!abort) log_writes(engine, writer, *writes, logged);
  }
  if (abort) {
    // The reason for aborting may rest on commits that a crash could still take back.
    engine.settle(logged.end);
    std::rethrow_exception(abort);
  }
  return logged;
}

void finish_record(FlatBufferBuilder& builder, const Head& head, const TxnDescription& info,
                   Time now, const RecordBody& body) {
  const auto type = add_text(builder, info.type);
  const auto actor = add_text(builder, info.actor);
  const auto reason = add_text(builder, info.reason);
  const auto reverts = add_revisions(builder, info.reverts);
  const Revision revision = head.next_revision();

  format::RecordBuilder record(builder);
  record.add_revision(revision);
  const bool goes_back = stamp_record(record, head, now);
  record.add_previous_chain(head.chain);
  record.add_schema_revision(body.schema_change.IsNull() ? head.schema_revision : revision);
  if (const auto index = info.index ? info.index : head.last_index()) record.add_index(*index);
  record.add_type(type);
  record.add_actor(actor);
  record.add_reason(reason);
  record.add_reverts(reverts);
  record.add_changes(body.changes);
  record.add_schema_change(body.schema_change);
  record.add_consumers(body.consumers);
  record.add_salt(body.salt);
  record.add_erasure(body.erasure);
  record.add_erasure_repeats(body.erasure_repeats);
  if (goes_back || body.schema_change.IsNull()) record.add_version(2);
  builder.Finish(record.Finish());
}

}  // namespace wakedb::detail
