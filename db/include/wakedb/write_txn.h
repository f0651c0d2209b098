#pragma once

#include <wakedb/change.h>
#include <wakedb/owned_text.h>
#include <wakedb/snapshot.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

namespace wakedb {

namespace detail {
class WriteSet;
}

/// What the log records about a transaction, besides its changes. It owns its text.
struct TxnInfo {
  /// Where the schema declares message types, a transaction that writes rows must name one.
  MessageType type = {};
  OwnedText actor = {};
  OwnedText reason = {};
  /// The caller's own place, in a Raft log say. It may never be lower than the last one, and is
  /// stored even when nothing changes.
  std::optional<std::uint64_t> index = {};
};

struct Commit {
  /// The revision that it took or, if it changed no row, the one that it saw.
  Revision revision = 0;
  /// How many rows it changed.
  std::size_t changes = 0;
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

  /// Inserts the row, or replaces the one with its key. If the database's schema is newer than the
  /// row's, the fields that the row cannot know keep their stored values. A row that holds a
  /// table copied from an event's image is refused, here and in update(), if it would erase a
  /// `secret` or `event_omit` field.
  template <TypedTable Table>
  void put(const Table&, const typename Table::Record& record) {
    put(detail::encoded_row<Table>(record));
  }

  /// Throws ErrorCode::already_exists if a row has its key.
  template <TypedTable Table>
  void insert(const Table&, const typename Table::Record& record) {
    insert(detail::encoded_row<Table>(record));
  }

  /// Deletes a row, and returns whether there was one.
  template <TypedTable Table, typename... Parts>
    requires detail::WholeKey<Table, Parts...>
  bool erase(const Table&, const Parts&... key) {
    return erase(Table::table_definition(), detail::key_parts(key...));
  }

  /// Changes the row with a key through a function, which is given a copy of it and must leave the
  /// key alone. Returns false, without calling it, if there is no such row.
  ///
  ///     txn.update(app::tasks, "web", 7, [](app::Task& task) { task.owner = "bo"; });
  template <TypedTable Table, typename... Arguments>
    requires detail::WholeKeyThenFunction<Table, Arguments...>
  bool update(const Table& table, Arguments&&... key_then_function) {
    return edit_row(table, IfMissing::skip, key_then_function...);
  }

  /// The same, except that where there is no such row, the function is given a new one, with the
  /// key and every other field at its default, which is then inserted.
  ///
  ///     txn.upsert(app::totals, "tasks", [](app::Total& total) { ++total.events; });
  template <TypedTable Table, typename... Arguments>
    requires detail::WholeKeyThenFunction<Table, Arguments...>
  void upsert(const Table& table, Arguments&&... key_then_function) {
    edit_row(table, IfMissing::insert, key_then_function...);
  }

  /// Compare-and-set. These throw ErrorCode::conflict unless `expected` is the row's modified
  /// revision, or is 0 and there is no such row.
  template <TypedTable Table>
  void put_if(Revision expected, const Table&, const typename Table::Record& record) {
    put_if(expected, detail::encoded_row<Table>(record));
  }
  template <TypedTable Table, typename... Parts>
    requires detail::WholeKey<Table, Parts...>
  bool erase_if(Revision expected, const Table&, const Parts&... key) {
    return erase_if(expected, Table::table_definition(), detail::key_parts(key...));
  }

  // The same without generated types. The row's bytes are copied.
  void put(const Row& row);
  void insert(const Row& row);
  bool erase(TableRef table, const KeyRef& key);
  void put_if(Revision expected, const Row& row);
  bool erase_if(Revision expected, TableRef table, const KeyRef& key);

  /// Makes a row exactly what a change left it, or deletes it, whatever it is now and whichever
  /// fields this program knows. With Database::diff() it puts a past state back:
  ///
  ///     for (const Change& change : db.diff(txn.revision(), past)) txn.apply(change);
  ///
  /// Unique indexes are checked at each call, so first erase rows that trade such values.
  void apply(const Change& change);

  /// These replace what was given to Database::write, for a function that decides from what it
  /// reads.
  void set_type(const MessageType& type);
  void set_reason(std::string_view reason);

  // Bookkeeping for named consumers commits together with the rows beside it. On its own it takes
  // no revision and wakes no subscriber. Once a consumer's has been committed together with rows,
  // replicas get it too, and refuse to change it themselves with ErrorCode::read_only.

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

  enum class IfMissing { skip, insert };

  template <typename Table, typename... Arguments>
  bool edit_row(const Table&, IfMissing if_missing, Arguments&... key_then_function) {
    using Record = typename Table::Record;
    constexpr std::size_t parts = sizeof...(Arguments) - 1;
    const std::tuple<Arguments&...> all(key_then_function...);
    auto& edit = std::get<parts>(all);
    static_assert(
        std::invocable<decltype(edit), Record&> && !std::invocable<decltype(edit), Record&&>,
        "the function must take the row as T& or auto&, or its edit would be lost");
    const auto key = [&]<std::size_t... Part>(std::index_sequence<Part...>) {
      return detail::key_parts(std::get<Part>(all)...);
    }(std::make_index_sequence<parts>());

    std::optional<Row> row = get(Table::table_definition(), key);
    std::optional<RowBuffer> blank;
    if (!row) {
      if (if_missing == IfMissing::skip) return false;
      row = blank.emplace(detail::row_with_key(Table::table_definition(), key)).row();
    }
    Record record = Table::View::of(row->bytes).to_value();
    edit(record);
    replace(*row, detail::encoded_row<Table>(record));
    return true;
  }
};

}  // namespace wakedb
