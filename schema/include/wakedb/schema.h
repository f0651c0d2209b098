#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wakedb {

class Schema;

namespace detail {
struct SchemaData;
/// The same for every copy of one loaded schema, and equal to its tables' `owner`.
inline const SchemaData* data_of(const Schema& schema);
}  // namespace detail

/// What a field, or each element of a vector field, holds. `bytes` is a whole `[ubyte]`.
/// Stored schemas hold these numbers, so a new kind goes last.
enum class Kind : std::uint8_t {
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float32,
  float64,
  string,
  bytes,
  structure,
  table,
  choice,  ///< A union of tables. The field before it, NAME_type, says which one it holds.
};

// The definitions below belong to a Schema, and live as long as any copy of it.

struct EnumDef {
  struct Member {
    std::string name;
    std::int64_t value = 0;  ///< For Kind::uint64, the same bits.
    /// The names that this number has in other versions of the schema.
    std::vector<std::string> other_names = {};
  };
  std::string name;  ///< With its namespace: "app.Color".
  Kind kind = Kind::int32;
  bool bit_flags = false;
  std::vector<Member> members;
};

struct ObjectDef;

struct FieldDef {
  std::string name;
  std::uint16_t id = 0;  ///< Its place in ObjectDef::fields, and a table's FlatBuffers field id.
  std::uint16_t offset = 0;  ///< In a struct, where its bytes begin.
  Kind kind = Kind::int32;
  bool vector = false;
  const EnumDef* enumeration = nullptr;  ///< Set when an integer kind is an enum.
  const ObjectDef* object = nullptr;     ///< Set for Kind::structure and Kind::table.
  std::uint64_t default_bits = 0;        ///< A scalar's default as stored, in the low bytes.
  bool optional = false;                 ///< A scalar declared `= null`.
  bool required = false;
  bool deprecated = false;
  bool secret = false;
  bool event_omit = false;
  bool json = false;

  /// The length of a struct's fixed-length array, which also counts as a `vector`. Otherwise 0.
  std::uint16_t array_length = 0;
  /// What a string reads as when it is not stored, if the schema says.
  std::optional<std::string> default_text = {};
  /// For an integer that is a `time`: it counts seconds since 1970, to this many decimal places.
  std::optional<std::uint8_t> time_places = {};
  /// The names that it has in other versions of the schema.
  std::vector<std::string> other_names = {};
  /// The deprecated field whose value this one shows until it is written, and the reverse.
  const FieldDef* copied_from = nullptr;
  const FieldDef* copied_to = nullptr;

  /// For Kind::choice: the field as it is with each member, which is of Kind::table.
  std::vector<FieldDef> members = {};
  /// In one of those: the value of NAME_type that stands for it.
  std::uint8_t member_number = 0;
  /// These link a union and its NAME_type.
  const FieldDef* type_field = nullptr;
  const FieldDef* union_field = nullptr;
};

/// A FlatBuffers table or struct.
struct ObjectDef {
  std::string name;  ///< With its namespace: "app.Task".
  std::vector<FieldDef> fields;
  bool is_struct = false;
  std::size_t struct_bytes = 0;
  std::size_t struct_alignment = 0;
  bool holds_secret = false;      ///< Some field is `secret`, here or at any depth below.
  bool holds_event_omit = false;  ///< Likewise for `event_omit`.
};

/// A field of a row, or one reached through nested tables and structs.
struct FieldPath {
  std::string name;  ///< "address.city"
  std::vector<const FieldDef*> steps;

  const FieldDef& leaf() const { return *steps.back(); }
};

struct TableDef;

struct IndexDef {
  std::string name;
  const TableDef* table = nullptr;
  std::size_t ordinal = 0;  ///< Its place in TableDef::indexes.
  std::vector<FieldPath> fields;
  bool unique = false;
  std::optional<std::size_t> vector_field;  ///< Which of `fields` gives an entry for each element.
};

/// A stored table.
struct TableDef {
  std::string name;
  const detail::SchemaData* owner = nullptr;  ///< See Schema::of().
  std::size_t ordinal = 0;                    ///< Its place in Schema::tables().
  const ObjectDef* object = nullptr;
  std::vector<FieldPath> primary_key;
  std::vector<IndexDef> indexes;
  /// The `history` attribute: how long its changes stay in the log, if not for good.
  std::optional<std::chrono::seconds> history;

  std::string topic;                 ///< Empty when its changes make no events.
  std::vector<FieldPath> event_key;  ///< The `event_key` field, or else the primary key.
  std::optional<FieldPath> event_namespace;
  std::vector<FieldPath> filter_keys;
  bool silent_deletes = false;

  /// The stored names that it has in other versions of the schema.
  std::vector<std::string> other_names;
  /// A migration has dropped it, so that it has only a past.
  bool dropped = false;

  /// Whether that is its name, in this version of the schema or another.
  bool is_called(std::string_view some_name) const;
  /// Whether the two are one table, in any versions of a schema.
  bool is_version_of(const TableDef& other) const;
  /// Throws ErrorCode::invalid_argument, with the nearest name, if there is no such index.
  const IndexDef& index(std::string_view index_name) const;
};

struct MessageDef {
  std::string name;   ///< Without a namespace.
  std::string event;  ///< Empty when its transactions make no events.
};

/// A checked FlatBuffers schema with wakedb's attributes. It is immutable and cheap to copy, and
/// any thread may use it.
class Schema {
 public:
  /// Reads a schema file and those that it includes. Throws ErrorCode::invalid_schema, naming the
  /// file, line, table and field. As for flatc, an included file is looked for beside the one that
  /// names it, then in `include_directories`, and then beside `path`.
  static Schema load(const std::string& path,
                     const std::vector<std::string>& include_directories = {});
  /// The same for text that includes only "wakedb.fbs". `file_name` is used in messages.
  static Schema parse(std::string_view text, std::string_view file_name = "schema.fbs");
  /// The schema that a table belongs to.
  static Schema of(const TableDef& table);

  /// Text that parse() turns into an equal schema, except that a schema of the past may have later
  /// `secret` marks that its text lacks.
  std::string_view text() const;

  /// These, and each table's indexes, are sorted by name: equal schemas agree on every ordinal.
  std::span<const TableDef> tables() const;
  std::span<const MessageDef> messages() const;

  /// What a database's schema remembers of the migrations that led to it.
  std::vector<const TableDef*> dropped_tables() const;
  std::span<const MessageDef> retired_messages() const;
  /// tables(), and then dropped_tables().
  std::vector<const TableDef*> tables_in_history() const;

  /// Null if there is none of that name. A table is also found by a name that it used to have.
  const TableDef* find_table(std::string_view name) const;
  const MessageDef* find_message(std::string_view name) const;
  /// These throw ErrorCode::invalid_argument, with the nearest name, if there is none.
  const TableDef& table(std::string_view name) const;
  const MessageDef& message(std::string_view name) const;
  /// The same as table(), but it also finds one that was dropped.
  const TableDef& table_in_history(std::string_view name) const;

  /// Why `next` would misread or lose what was stored under this schema: a sentence for each
  /// reason, naming its table and field, and saying what to do instead. Empty when `next` can take
  /// this one's place. With `allow_drop`, a table that it leaves out is no reason.
  std::vector<std::string> obstacles_to(const Schema& next, bool allow_drop = false) const;
  /// A sentence for each difference that is no obstacle.
  std::vector<std::string> changes_to(const Schema& next) const;

  /// Compares by meaning: comments, layout, former names and the order of declarations do not
  /// count.
  bool operator==(const Schema& other) const;

  explicit Schema(std::shared_ptr<const detail::SchemaData> data) : data_(std::move(data)) {}

 private:
  friend const detail::SchemaData* detail::data_of(const Schema& schema);

  std::shared_ptr<const detail::SchemaData> data_;
};

inline const detail::SchemaData* detail::data_of(const Schema& schema) {
  return schema.data_.get();
}

}  // namespace wakedb
