#include "nats/relay_state.h"

#include <fmt/format.h>

#include <cstddef>
#include <cstring>
#include <tuple>
#include <utility>

namespace wakedb::nats {
namespace {

/// The note's value, which is part of the disk format.
struct StoredRelayState {
  std::uint32_t version = 1;
  std::uint16_t replicates = 0;
  std::uint16_t has_last = 0;
  Sequence sequence = 0;
  Position done = {};
  Mark last = {};
};
static_assert(sizeof(StoredRelayState) == 88 && offsetof(StoredRelayState, replicates) == 4 &&
              offsetof(StoredRelayState, has_last) == 6 &&
              offsetof(StoredRelayState, sequence) == 8 && offsetof(StoredRelayState, done) == 16 &&
              offsetof(StoredRelayState, last) == 32);
static_assert(offsetof(Mark, item) == 16 && offsetof(Mark, events) == 24 &&
              offsetof(Mark, offset) == 32 && offsetof(Mark, end) == 40 &&
              offsetof(Mark, size) == 48);

std::string note_key(std::string_view stream) { return fmt::format("wakedb/relay/{}", stream); }

/// So is this one.
struct StoredRecordState {
  std::uint32_t version = 1;
  std::uint32_t owes_start = 0;
  Sequence epoch = 0;
  Sequence superseded_by = 0;
  Sequence sequence = 0;
  Position done = {};
};
static_assert(sizeof(StoredRecordState) == 48);

std::string records_key(std::string_view stream) {
  return fmt::format("wakedb/records/{}", stream);
}

template <typename Stored>
Stored decode_note(std::string_view note, std::string_view name) {
  Stored stored{.version = 0};
  if (note.size() == sizeof stored) std::memcpy(&stored, note.data(), sizeof stored);
  if (stored.version != Stored().version) {
    throw Error(ErrorCode::unsupported_format,
                fmt::format("a newer wakedb wrote the state of consumer '{}'", name));
  }
  return stored;
}

}  // namespace

std::vector<std::string> replicating_relays(const Reader& reader, std::string_view stream) {
  std::vector<std::string> names;
  for (const ConsumerPosition& consumer : reader.consumers()) {
    if (reader.note(consumer.name, records_key(stream))) names.emplace_back(consumer.name);
  }
  return names;
}

std::optional<RecordState> read_record_state(const Reader& reader, std::string_view stream) {
  std::optional<RecordState> latest;
  for (const std::string& name : replicating_relays(reader, stream)) {
    const auto stored =
        decode_note<StoredRecordState>(*reader.note(name, records_key(stream)), name);
    latest = later_of(latest, RecordState{stored.epoch, stored.superseded_by, stored.sequence,
                                          stored.done, stored.owes_start != 0});
  }
  return latest;
}

std::optional<RecordState> later_of(const std::optional<RecordState>& one,
                                    const std::optional<RecordState>& other) {
  if (!one || !other) return one ? one : other;
  const auto rank = [](const RecordState& state) {
    return std::tie(state.epoch, state.superseded_by, state.sequence);
  };
  return rank(*one) < rank(*other) ? other : one;
}

void write_record_state(WriteTxn& txn, std::string_view name, std::string_view stream,
                        const RecordState& state) {
  const StoredRecordState stored{.owes_start = state.owes_start,
                                 .epoch = state.epoch,
                                 .superseded_by = state.superseded_by,
                                 .sequence = state.sequence,
                                 .done = state.done};
  txn.set_note(name, records_key(stream), {reinterpret_cast<const char*>(&stored), sizeof stored});
}

RelayLocks::RelayLocks(const Database& database, std::string_view stream, const std::string& name)
    : names_(replicating_relays(database.snapshot(), stream)) {
  std::erase(names_, name);
  names_.push_back(name);
  for (const std::string& relay : names_) {
    std::optional<ConsumerLock> lock = database.lock_consumer(relay, Wait::none());
    if (!lock)
      throw Error(ErrorCode::busy, fmt::format("consumer '{}' is running: stop it first", relay));
    locks_.push_back(std::move(*lock));
  }
}

std::optional<RelayState> read_relay_state(const Reader& reader, std::string_view name,
                                           std::string_view stream) {
  const auto note = reader.note(name, note_key(stream));
  if (!note) {
    if (!reader.consumer_position(name) || reader.note(name, records_key(stream)))
      return std::nullopt;
    throw Error(ErrorCode::conflict,
                fmt::format("consumer '{}' exists, and is not a relay to stream {}", name, stream));
  }
  const auto stored = decode_note<StoredRelayState>(*note, name);
  return RelayState{.sequence = stored.sequence,
                    .last = stored.has_last != 0 ? std::optional(stored.last) : std::nullopt,
                    .done = stored.done,
                    .replicates = stored.replicates != 0};
}

void write_relay_state(WriteTxn& txn, std::string_view name, std::string_view stream,
                       const RelayState& progress) {
  const StoredRelayState stored{.replicates = progress.replicates,
                                .has_last = progress.last.has_value(),
                                .sequence = progress.sequence,
                                .done = progress.done,
                                .last = progress.last.value_or(Mark())};
  txn.set_note(name, note_key(stream), {reinterpret_cast<const char*>(&stored), sizeof stored});
}

}  // namespace wakedb::nats
