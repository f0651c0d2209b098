#pragma once

#include <wakedb/write_txn.h>

#include "txn/engine.h"
#include "txn/shared_consumers.h"
#include "txn/write_set.h"

namespace wakedb::detail {

struct LoggedCommit {
  Commit commit;
  /// How far the log must be settled before the commit may be reported.
  Place end = 0;
};

/// Runs a transaction and logs its net changes, without waiting for the disk.
LoggedCommit log_transaction(Engine& engine, const TxnInfo& info,
                             const std::function<void(WriteTxn&)>& function);

/// The second half of that. It leaves `logged` as it is if there is nothing to log.
void log_writes(Engine& engine, Engine::Writer& writer, WriteSet& writes, LoggedCommit& logged);

/// What a record holds: changes to rows with their salt, a new schema, or an erasure.
struct RecordBody {
  flatbuffers::Offset<flatbuffers::Vector<flatbuffers::Offset<format::Change>>> changes = {};
  flatbuffers::Offset<format::SchemaChange> schema_change = {};
  SharedConsumers consumers = {};
  flatbuffers::Offset<ByteVector> salt = {};
  flatbuffers::Offset<flatbuffers::Vector<const format::ErasedRow*>> erasure = {};
  std::uint32_t erasure_repeats = 0;
};

/// Finishes `builder` as the record that follows `head`.
void finish_record(flatbuffers::FlatBufferBuilder& builder, const Head& head,
                   const TxnDescription& info, Time now, const RecordBody& body);

}  // namespace wakedb::detail
