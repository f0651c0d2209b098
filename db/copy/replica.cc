#include <fmt/format.h>
#include <wakedb/admin.h>
#include <wakedb/limits.h>
#include <wakedb/replica.h>

#include <algorithm>
#include <unordered_set>

#include "handle.h"
#include "history/mended_links.h"
#include "history/record_finder.h"
#include "migrate/create.h"
#include "migrate/index_build.h"
#include "migrate/record_check.h"
#include "txn/horizon.h"
#include "txn/shared_consumers.h"

namespace wakedb {
namespace detail {
namespace {

/// A copy that is aligned, and that cannot change between being checked and being logged.
class GivenRecord {
 public:
  explicit GivenRecord(std::string_view given) {
    // One byte past the limit is enough to be refused.
    given = given.substr(0, limits::transaction_bytes + 1);
    words_.resize(given.size() / 8 + 1);
    auto* start = reinterpret_cast<char*>(words_.data());
    bytes_ = {start, given.copy(start, given.size())};
    checked_record(bytes_);
  }

  std::string_view bytes() const { return bytes_; }
  const format::Record& record() const { return record_in(bytes_); }

 private:
  std::vector<std::uint64_t> words_;
  std::string_view bytes_;
};

[[noreturn]] void refuse_repeat(Engine& engine, const State& state, const GivenRecord& given) {
  const Revision revision = given.record().revision();
  const FoundRecord found = find_record(engine, state, revision, no_change);
  const Frame& ours = found.frame();
  // Among transactions that have expired, only the last still has its chain.
  if (ours.header.record_hash == hash(given.bytes()) ||
      record_in(ours.record).revision() > revision) {
    throw Error(ErrorCode::already_exists,
                fmt::format("the database has revision {} already", revision));
  }
  throw Error(ErrorCode::other_history,
              fmt::format("the record belongs to another history: the database has a different "
                          "revision {}",
                          revision));
}

bool starts_from(const format::Change& change, const Entry& stored, const State& state) {
  if (view_of(change.before()) != stored.data) return false;
  const bool linked =
      change.previous_revision() == stored.modified && change.previous_ordinal() == stored.ordinal;
  if (!stored.data.empty()) return linked && change.created() == stored.created;
  // Either copy may have purged the tombstone, in its own time.
  if (linked || change.previous_revision() == 0) return true;
  return stored.modified == 0 &&
         (change.previous_revision() <= Horizon(state.view).floor_of(change.table_id()) ||
          erased_rows(state.view, change.previous_revision()).contains(link_before(change)));
}

void check_before_images(const State& state, const format::Record& record) {
  std::unordered_set<std::string> seen;
  std::string key;
  for (const format::Change* change : *record.changes()) {
    const StoredTable& table = state.catalog->table_in(change->table_id());
    const Row row = changed_row(*change, table);
    row_key(table, row, key);
    if (record.changes()->size() > 1 && !seen.insert(key).second) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("the record is not valid: it changes {} twice", row_name(row)));
    }
    if (starts_from(*change, last_change_of(state.view, key).value_or(Entry()), state)) {
      continue;
    }
    throw Error(ErrorCode::other_history,
                fmt::format("the record's change to {} does not start from what is stored there",
                            row_name(row)));
  }
}

void check_unique_values(const StoreView& view, const StoredTable& table, const Row& row,
                         IndexEntries& entries) {
  for (const IndexDef& index : table.definition->indexes) {
    if (!index.unique) continue;
    for (const IndexEntries::Entry& entry : entries.compute(index, row.bytes)) {
      if (!entry.complete) continue;
      StoreCursor holders(view,
                          KeyRange::starting_with(table.index_spaces[index.ordinal], entry.key));
      if (holders.valid()) holders.advance();
      if (!holders.valid()) continue;
      throw Error(
          ErrorCode::unique_violation,
          fmt::format("{} would share its value in unique secondary index \"{}\" with another row",
                      row_name(row), index.name));
    }
  }
}

/// Net changes may swap values, so only the state after all of them counts.
void check_unique_indexes(const State& state, const format::Record& record) {
  std::shared_ptr<VersionedMap> changed;
  std::vector<const format::Change*> suspects;
  RowEntries row_entries;
  for (const format::Change* change : *record.changes()) {
    const StoredTable& table = state.catalog->table_in(change->table_id());
    if (std::ranges::none_of(table.definition->indexes, &IndexDef::unique)) continue;
    if (!changed) changed = std::make_shared<VersionedMap>();
    row_entries.write(*changed, 0, table, view_of(change->before()), {view_of(change->after())});
    if (change->after() != nullptr) suspects.push_back(change);
  }
  StoreView after = state.view;
  after.pending = changed;
  IndexEntries entries;
  for (const format::Change* change : suspects) {
    const StoredTable& table = state.catalog->table_in(change->table_id());
    check_unique_values(after, table, changed_row(*change, table), entries);
  }
}

void check_comes_next(Engine& engine, const State& state, const GivenRecord& given) {
  const format::Record& record = given.record();
  if (record.chain()) {
    throw Error(ErrorCode::trimmed,
                fmt::format("some of revision {} has expired or was erased, so it cannot be copied "
                            "as a record: start the copy from a backup",
                            record.revision()),
                record.revision());
  }
  if (record.revision() <= state.head.revision) refuse_repeat(engine, state, given);
  check_follows(state.head, record);
}

Place log_migration(Engine& engine, const GivenRecord& given) {
  SchemaLock lock(engine);
  const Schema next = [&] {
    const State state = lock.state();
    check_comes_next(engine, state, given);
    return checked_catalog(given.record(), state.catalog.get())->schema();
  }();
  const ProgressFunction silent;
  Meter unseen(silent);
  return lock.log(next, unseen, [&](Engine::Writer& writer) {
    check_comes_next(engine, writer.state(), given);
    return writer.append({.record = given.bytes()});
  });
}

Place log_record(Engine& engine, Engine::Writer& writer, const GivenRecord& given) {
  const State& state = writer.state();
  const format::Record& record = given.record();
  check_comes_next(engine, state, given);
  if (record.erasure() != nullptr) return writer.append({.record = given.bytes()});
  check_changes(record, *state.catalog);
  check_before_images(state, record);
  check_unique_indexes(state, record);
  Settings settings(state.view);
  const auto links = missing_links(state.view, record, *state.catalog);
  for (const auto& [key, link] : links) settings.set(key, link);
  adopt_shared_consumers(record, settings);
  flatbuffers::FlatBufferBuilder bookkeeping;
  return writer.append({.record = given.bytes(), .bookkeeping = settings.encode(bookkeeping)});
}

void finish_any_erasure(const Database& database) {
  const auto is_unfinished = [](const StoreView& view) {
    return last_erasure(view) > Scrubbed::stored_in(view).erasure;
  };
  const bool must_finish = is_unfinished(Handle::engine_of(database).published_state().view);
  if (must_finish) pack(database);
}

std::unique_ptr<NewDatabase> begin_from_record(const std::string& path, std::string_view record,
                                               const Options& options) {
  const GivenRecord given(record);
  check_follows({}, given.record());
  checked_catalog(given.record(), nullptr);
  auto made = NewDatabase::require(path, options);
  made->start_log({.record = given.bytes()});
  return made;
}

}  // namespace
}  // namespace detail

std::string first_record(const Database& database) {
  detail::Engine& engine = detail::Handle::engine_of(database);
  const detail::FoundRecord first = detail::find_record(engine, engine.published_state(), 0);
  return std::string(first.frame().record);
}

std::uint64_t chain_of(std::string_view record) { return detail::hash(record); }

std::optional<std::uint64_t> previous_chain_of(const std::string& record) {
  if (!detail::has_record_layout(record)) return std::nullopt;
  return detail::record_in(record).previous_chain();
}

Database create_from_record(const std::string& path, std::string_view record,
                            const Options& options) {
  detail::begin_from_record(path, record, options)->finish();
  return Database::open(path, options);
}

Database create_replica(const std::string& path, std::string_view record, const Options& options) {
  const auto made = detail::begin_from_record(path, record, options);
  detail::mark_as_replica(made->location());
  made->finish();
  return Database::open(path, options);
}

void make_replica(const std::string& path, const Options& options) {
  Options writing = options;
  detail::check_options(writing);
  writing.read_only = false;
  // It keeps the gate to the end, so no writer can open without seeing the mark.
  const detail::Directory directory(path, writing);
  if (directory.has_other_writer() && !detail::is_replica(directory.location())) {
    throw Error(ErrorCode::busy,
                fmt::format("{} is open for writing, so it cannot become a replica", path));
  }
  const detail::Location& location = directory.location();
  if (!directory.replica() && location.files.status(location / detail::names::promoted)) {
    throw Error(
        ErrorCode::conflict,
        fmt::format("{} was promoted, so it becomes a replica only by \"wakedb rejoin\"", path));
  }
  detail::mark_as_replica(location);
  directory.control().replica = 1;
}

bool is_replica(const Database& database) {
  return detail::Handle::engine_of(database).directory().replica();
}

PendingCommit append_record(const Database& database, std::string_view record) {
  detail::Engine& engine = detail::Handle::engine_of(database);
  engine.check_may_write();
  const detail::GivenRecord given(record);
  // An earlier call may have been stopped, or have failed, half way through an erasure.
  if (engine.may_owe_an_erasure()) {
    detail::finish_any_erasure(database);
    engine.may_owe_an_erasure() = false;
  }
  engine.folds().pace_writer();
  detail::Place end = 0;
  try {
    if (given.record().schema_change() != nullptr) {
      end = detail::log_migration(engine, given);
    } else {
      detail::Engine::Writer writer(engine);
      end = writer.state().head.end;
      end = detail::log_record(engine, writer, given);
    }
  } catch (const Error&) {
    // The refusal may rest on commits that a crash could still take back.
    engine.settle(end);
    throw;
  }
  engine.settle_later(end);
  if (given.record().erasure() != nullptr) {
    engine.may_owe_an_erasure() = true;
    pack(database);
  }
  const auto* changes = given.record().changes();
  return detail::Handle::pending(
      database, {given.record().revision(), changes != nullptr ? changes->size() : 0}, end);
}

}  // namespace wakedb
