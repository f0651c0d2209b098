#pragma once

#include <wakedb/snapshot.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

namespace wakedb {

namespace detail {
class WriteSet;
}

/// What the log records about a transaction, besides its changes.
struct TxnInfo {
  /// Where the schema declares message types, a transaction that writes rows must name one.
  MessageType type = {};
  std::string_view actor = {};
  std::string_view reason = {};
  /// The caller's own place, in a Raft log say. It may never be lower than the last one, and is
  /// stored even when nothing changes.
  std::optional<std::uint64_t> index = {};
};

/// A transaction in progress, lent to the function given to Database::write. It reads its own
/// writes, and a row that it has changed shows the revision that the transaction will take.
///
/// A call that throws has changed nothing, so the function may catch the error and go on. Besides
/// those named below, a bad row throws ErrorCode::invalid_argument or limit_exceeded, and one that
/// repeats another row's unique value ErrorCode::unique_violation.
class WriteTxn : public Reader {
 public:
  WriteTxn(const WriteTxn&) = delete;
  WriteTxn& operator=(const WriteTxn&) = delete;

  /// Inserts the row, or replaces the one with its key.
  template <TypedTable Table>
  void put(const Table&, const typename Table::Record& record) {
    put(Row{&Table::table_definition(), Table::encode_record(record)});
  }

  /// Throws ErrorCode::already_exists if a row has its key.
  template <TypedTable Table>
  void insert(const Table&, const typename Table::Record& record) {
    insert(Row{&Table::table_definition(), Table::encode_record(record)});
  }

  /// Deletes a row, and returns whether there was one.
  template <TypedTable Table, typename... Parts>
    requires detail::WholeKey<Table, Parts...>
  bool erase(const Table&, const Parts&... key) {
    return erase(Table::table_definition(), KeyRef({detail::key_value(key)...}));
  }

  /// Changes a row through `edit`, which is given a copy of it and must leave its key alone.
  /// Returns false, without calling it, if there is no such row.
  ///
  ///     txn.update(app::tasks, [](app::Task& task) { task.owner = "bo"; }, "web", 7);
  template <TypedTable Table, std::invocable<typename Table::Record&> Edit, typename... Parts>
    requires detail::WholeKey<Table, Parts...>
  bool update(const Table&, Edit&& edit, const Parts&... key) {
    const auto row = get(Table::table_definition(), KeyRef({detail::key_value(key)...}));
    if (!row) return false;
    typename Table::Record record = Table::View::of(row->bytes).to_value();
    edit(record);
    replace(*row, Row{&Table::table_definition(), Table::encode_record(record)});
    return true;
  }

  /// Compare-and-set. These throw ErrorCode::conflict unless `expected` is the row's modified
  /// revision, or is 0 and there is no such row.
  template <TypedTable Table>
  void put_if(Revision expected, const Table&, const typename Table::Record& record) {
    put_if(expected, Row{&Table::table_definition(), Table::encode_record(record)});
  }
  template <TypedTable Table, typename... Parts>
    requires detail::WholeKey<Table, Parts...>
  bool erase_if(Revision expected, const Table&, const Parts&... key) {
    return erase_if(expected, Table::table_definition(), KeyRef({detail::key_value(key)...}));
  }

  // The same without generated types. The row's bytes are copied.
  void put(const Row& row);
  void insert(const Row& row);
  bool erase(TableRef table, KeyRef key);
  void put_if(Revision expected, const Row& row);
  bool erase_if(Revision expected, TableRef table, KeyRef key);

  /// These replace what was given to Database::write, for a function that decides from what it
  /// reads.
  void set_type(MessageType type);
  void set_reason(std::string_view reason);

  // Bookkeeping for named consumers commits together with the rows beside it. On its own it takes
  // no revision and wakes no subscriber.

  /// Stores how far `consumer` has read, which keeps the log after that from being trimmed.
  /// Throws ErrorCode::trimmed if that is below the floor, other_history if past the end.
  void set_consumer_position(std::string_view consumer, Position position);
  void set_note(std::string_view consumer, std::string_view key, std::string_view value);
  void erase_note(std::string_view consumer, std::string_view key);
  /// Forgets its position and notes, and returns whether it had any.
  bool drop_consumer(std::string_view consumer);

 private:
  friend class detail::WriteSet;
  explicit WriteTxn(std::shared_ptr<detail::Source> write_set) : Reader(std::move(write_set)) {}

  detail::WriteSet& write_set() const;
  void replace(const Row& old_row, const Row& new_row);
};

}  // namespace wakedb
