#pragma once

#include <wakedb/clock.h>
#include <wakedb/position.h>
#include <wakedb/row.h>
#include <wakedb/scan.h>
#include <wakedb/schema.h>
#include <wakedb/typed.h>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wakedb {

namespace detail {
struct Handle;
}

/// An argument that names a table: by its name, or by its definition in any schema that fits.
struct TableRef {
  TableRef(std::string_view text) : name(text) {}
  TableRef(const char* text) : name(text) {}
  TableRef(const std::string& text) : name(text) {}
  TableRef(const TableDef& table) : definition(&table) {}

  std::string_view name;
  const TableDef* definition = nullptr;
};

/// An argument that gives a primary key: `{"web", 7}`, a range of values, or a row that holds it.
/// It keeps a list in braces, and views the others.
struct KeyRef {
  KeyRef(std::initializer_list<Value> values)
      : listed(std::make_shared<const std::vector<Value>>(values)), parts(*listed) {}
  KeyRef(std::span<const Value> values) : parts(values) {}
  KeyRef(const std::vector<Value>& values) : parts(values) {}
  template <std::size_t Size>
  KeyRef(const std::array<Value, Size>& values) : parts(values) {}
  KeyRef(const Row& holder) : row(&holder) {}

  std::shared_ptr<const std::vector<Value>> listed;
  std::span<const Value> parts;
  const Row* row = nullptr;
};

/// A piece of a consumer's own state, such as when to retry a key. It lives as long as its reader.
struct Note {
  std::string key;
  std::string_view value;
};

/// The reads that Snapshot and WriteTxn share. One thread at a time may use it.
///
/// Rows and views point into the database and live as long as this object, across later puts, folds
/// and trims; so reading from a temporary does not compile. A missing row is an empty result. An
/// unknown table or index, or a key that does not fit, throws ErrorCode::invalid_argument.
class Reader {
 public:
  /// The last revision that it sees.
  Revision revision() const { return position().revision; }
  Position position() const;
  /// When that revision was committed.
  Time time() const;
  /// The lowest revision that the log could still be read from.
  Revision floor() const;
  /// The same for one table's changes. It is higher once a short history has begun to expire.
  Revision floor(TableRef table) const;
  /// The revision of the last forget(), or 0. A state before it may lack rows that it once had.
  Revision last_erasure() const;
  /// The caller's index of the last transaction that gave one.
  std::optional<std::uint64_t> last_index() const;
  /// The schema in force at that revision, with the fields that are secret now marked so.
  Schema schema() const;

  template <TypedTable Table, typename... Parts>
    requires detail::WholeKey<Table, Parts...>
  std::optional<Stored<typename Table::View>> get(const Table&, const Parts&... key) const& {
    const auto row = get(Table::table_definition(), detail::key_parts(key...));
    if (!row) return std::nullopt;
    return Stored<typename Table::View>(*row);
  }

  /// The rows whose key, in the table or the index, begins with `fixed`.
  template <typename Source, typename... Parts>
    requires(TypedTable<Source> || TypedIndex<Source>) && detail::LeadingKey<Source, Parts...>
  TypedScan<Source, sizeof...(Parts)> scan(const Source&, const Parts&... fixed) const& {
    const auto values = detail::key_parts(fixed...);
    if constexpr (TypedTable<Source>) {
      return TypedScan<Source, sizeof...(Parts)>(fix(scan(Source::table_definition()), values));
    } else {
      return TypedScan<Source, sizeof...(Parts)>(fix(scan(Source::index_definition()), values));
    }
  }

  std::optional<Row> get(TableRef table, const KeyRef& key) const&;
  Scan scan(TableRef table) const&;
  Scan scan(const IndexDef& index) const&;
  Scan scan_index(TableRef table, std::string_view index) const&;

  /// Every named consumer, by name.
  std::vector<ConsumerPosition> consumers() const;
  std::optional<Position> consumer_position(std::string_view consumer) const;
  std::optional<std::string_view> note(std::string_view consumer, std::string_view key) const&;
  /// A consumer's notes whose keys begin with `prefix`, in key order.
  std::vector<Note> notes(std::string_view consumer, std::string_view prefix = {}) const&;

  template <TypedTable Table, typename... Parts>
    requires detail::WholeKey<Table, Parts...>
  void get(const Table&, const Parts&...) const&& = delete;  // Keep the snapshot in a variable.
  template <typename Source, typename... Parts>
    requires(TypedTable<Source> || TypedIndex<Source>) && detail::LeadingKey<Source, Parts...>
  void scan(const Source&, const Parts&...) const&& = delete;  // Keep the snapshot in a variable.
  void get(TableRef, const KeyRef&) const&& = delete;          // Keep the snapshot in a variable.
  void scan(TableRef) const&& = delete;                        // Keep the snapshot in a variable.
  void scan(const IndexDef&) const&& = delete;
  void scan_index(TableRef, std::string_view) const&& = delete;
  void note(std::string_view, std::string_view) const&& = delete;
  void notes(std::string_view, std::string_view = {}) const&& = delete;

 protected:
  explicit Reader(std::shared_ptr<detail::Source> source) : source_(std::move(source)) {}
  Reader(Reader&&) noexcept = default;
  Reader& operator=(Reader&&) noexcept = default;
  ~Reader() = default;

  detail::Source& source() const;

 private:
  static Scan fix(Scan scan, std::span<const Value> values);

  std::shared_ptr<detail::Source> source_;
};

/// The database as it was at one revision. It never changes and never blocks a writer, and it may
/// outlive its Database. While it lives, the space of rows that were since replaced is not reused,
/// so do not keep one while waiting.
class Snapshot : public Reader {
 private:
  friend struct detail::Handle;
  using Reader::Reader;
};

}  // namespace wakedb
