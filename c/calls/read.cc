#include <exception>
#include <utility>

#include "calls/readers.h"
#include "values/arguments.h"
#include "values/rows.h"

namespace wakedb::c {
namespace {

class SnapshotHandle final : public ReaderHandle {
 public:
  SnapshotHandle(std::shared_ptr<Connection> connection, Snapshot snapshot)
      : ReaderHandle(std::move(connection), "snapshot"), snapshot_(std::move(snapshot)) {}

  Access access() override {
    std::unique_lock lock(mutex());
    check_open();
    return {std::move(lock), &*snapshot_};
  }

 private:
  void shut() override {
    const std::lock_guard lock(mutex());
    snapshot_.reset();
  }

  std::optional<Snapshot> snapshot_;
};

Scan narrowed(const Reader& reader, const TableDef& table, const wakedb_scan_options& options) {
  Scan scan =
      options.index != nullptr ? reader.scan_index(table, options.index) : reader.scan(table);
  for (const Value& value : values_of(options.eq, options.eq_count, "eq")) {
    scan = std::move(scan).eq(value);
  }
  if (options.from.kind != WAKEDB_ABSENT) scan = std::move(scan).from(value_of(options.from));
  if (options.to.kind != WAKEDB_ABSENT) scan = std::move(scan).to(value_of(options.to));
  if (options.prefix.kind != WAKEDB_ABSENT) {
    if (options.prefix.kind != WAKEDB_TEXT) refuse_argument("prefix", "must be text or bytes");
    scan = std::move(scan).prefix(std::get<std::string_view>(value_of(options.prefix).variant()));
  }
  if (options.reverse) scan = std::move(scan).reverse();
  if (options.limit != 0) scan = std::move(scan).limit(options.limit);
  if (options.after.size != 0) {
    scan = std::move(scan).after(view_of(options.after.data, options.after.size, "after"));
  }
  return scan;
}

class CursorHandle final : public Handle {
 public:
  static constexpr std::string_view argument = "cursor";

  CursorHandle(ReaderHandle& source, const Table& table, const wakedb_scan_options& options)
      : Handle(source.connection(), "cursor"),
        source_(source.shared_from_this(), &source),
        tables_(table.owner.shared_from_this()),
        table_(table) {
    const ReaderHandle::Access access = source.access();
    if (!access.own) mutex_ = &source.mutex();
    at_ = scan_.emplace(narrowed(access.reader(), table.definition, options)).begin();
  }

  const wakedb_row* next() {
    const auto lock = hold();
    try {
      if (scan_ && bookmark_) ++at_;
      // At its end it lets go of its snapshot, and so could not work a bookmark out afterwards.
      if (scan_ && at_ == scan_->end()) scan_.reset();
      if (!scan_) return nullptr;
      bookmark_ = scan_->bookmark();
      return copy_row(*at_, table_);
    } catch (...) {
      // To go on would be to skip a row.
      failure_ = std::current_exception();
      throw;
    }
  }

  std::string bookmark() {
    const auto lock = hold();
    if (!bookmark_) throw Error(ErrorCode::misuse, "this cursor has given no row to bookmark");
    return *bookmark_;
  }

 private:
  std::unique_lock<std::mutex> hold() {
    std::unique_lock lock(*mutex_);
    check_open();
    source_->check_cursors_may_read();
    if (failure_) std::rethrow_exception(failure_);
    return lock;
  }

  void shut() override {
    const std::lock_guard lock(*mutex_);
    scan_.reset();
  }

  const std::shared_ptr<ReaderHandle> source_;
  const std::shared_ptr<Tables> tables_;
  const Table& table_;
  /// A cursor on a database has a snapshot to itself.
  std::mutex own_mutex_;
  std::mutex* mutex_ = &own_mutex_;
  std::optional<Scan> scan_;
  Scan::iterator at_;
  /// Of the last row that it gave.
  std::optional<std::string> bookmark_;
  std::exception_ptr failure_;
};

struct StateResult final : Object {
  explicit StateResult(const Reader& reader) : schema_text(reader.schema().text()) {
    const Schema schema = reader.schema();
    for (const TableDef& table : schema.tables()) tables.add(table.name);
    face.value = {.position = position_of(reader.position()),
                  .time_us = microseconds_of(reader.time()),
                  .floor = reader.floor(),
                  .has_last_index = reader.last_index().has_value(),
                  .last_index = reader.last_index().value_or(0),
                  .schema_text = schema_text.c_str(),
                  .tables = tables.finish()};
  }

  const std::string schema_text;
  Names tables;
  Face<wakedb_state> face;
};

}  // namespace
}  // namespace wakedb::c

using namespace wakedb;
using namespace wakedb::c;

wakedb_code wakedb_snapshot_open(wakedb_db* db, const wakedb_point* at, wakedb_snapshot** snapshot,
                                 wakedb_error** error) {
  return call<DatabaseHandle>(db, snapshot, error, [&](const Handle& handle) {
    const auto point = at != nullptr ? point_of(*at) : std::nullopt;
    const Database& database = handle.database();
    return publish<wakedb_snapshot, SnapshotHandle>(
        handle.connection(), point ? database.snapshot_at(*point) : database.snapshot());
  });
}

wakedb_code wakedb_state_of(wakedb_reader* reader, const wakedb_state** state,
                            wakedb_error** error) {
  return call<ReaderHandle>(reader, state, error, [](ReaderHandle& handle) {
    return hand_over<StateResult>(handle.access().reader());
  });
}

wakedb_code wakedb_find_table(wakedb_reader* reader, const char* name, const wakedb_table** table,
                              wakedb_error** error) {
  return call<ReaderHandle>(reader, table, error, [&](ReaderHandle& handle) {
    required(name, "name");
    const Connection& connection = *handle.connection();
    if (const TableDef* own =
            connection.schema() ? connection.schema()->find_table(name) : nullptr) {
      return connection.tables().show(*own);
    }
    const Schema schema = handle.access().reader().schema();
    return connection.tables().show(schema.table_in_history(name));
  });
}

wakedb_code wakedb_get(wakedb_reader* reader, const wakedb_table* table, const wakedb_value* key,
                       size_t key_parts, const wakedb_row** row, wakedb_error** error) {
  return call<ReaderHandle>(reader, row, error, [&](ReaderHandle& handle) {
    const Table& wanted = Table::behind(table);
    const std::vector<Value> parts = values_of(key, key_parts, "key");
    const ReaderHandle::Access access = handle.access();
    const std::optional<Row> found = access.reader().get(wanted.definition, parts);
    return found ? copy_row(*found, wanted) : nullptr;
  });
}

wakedb_code wakedb_scan(wakedb_reader* reader, const wakedb_table* table,
                        const wakedb_scan_options* options, wakedb_cursor** cursor,
                        wakedb_error** error) {
  return call<ReaderHandle>(reader, cursor, error, [&](ReaderHandle& handle) {
    return publish<wakedb_cursor, CursorHandle>(handle, Table::behind(table),
                                                sized(options, &wakedb_scan_options::limit));
  });
}

wakedb_code wakedb_cursor_next(wakedb_cursor* cursor, const wakedb_row** row,
                               wakedb_error** error) {
  return call<CursorHandle>(cursor, row, error, [](CursorHandle& handle) { return handle.next(); });
}

wakedb_code wakedb_cursor_bookmark(wakedb_cursor* cursor, const wakedb_bytes** bookmark,
                                   wakedb_error** error) {
  return call<CursorHandle>(cursor, bookmark, error, [](CursorHandle& handle) {
    return hand_over<TextResult>(handle.bookmark());
  });
}
