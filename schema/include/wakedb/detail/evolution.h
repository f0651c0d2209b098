#pragma once

#include <wakedb/schema.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

/// How a database keeps its schemas, and lets programs with different ones share its rows.
namespace wakedb::detail {

/// The self-contained form that a database stores, and its inverse, which throws
/// ErrorCode::damaged or unsupported_format.
std::string serialize_schema(const Schema& schema);
Schema deserialize_schema(std::string_view bytes);

/// What a migration from one schema to the next would do, as sentences.
struct Differences {
  /// What no option allows, since stored rows would be misread.
  std::vector<std::string> obstacles;
  /// What is surely not meant, so that no migration may ask for it. One that is logged stands.
  std::vector<std::string> slips;
  /// All but the obstacles.
  std::vector<std::string> changes;
  /// Those of the changes that drop a table.
  std::vector<std::string> drops;
  /// Those, and the others that take away what somebody may count on: a message type, a `secret`
  /// mark or some history.
  std::vector<std::string> losses;
  /// Those of the changes that drop an index of a table which stays.
  std::vector<std::string> dropped_indexes;
  /// How many of the obstacles are that `next` has a table which was dropped.
  std::size_t dropped_names = 0;
};
Differences differences(const Schema& old, const Schema& next);

/// How one version of a table, such as a program's, can use the rows of another.
struct TableFit {
  /// Why it would misread them. Empty if either version could follow the other, names aside.
  std::vector<std::string> obstacles;
  /// The stored version has something that this one lacks, or the reverse.
  bool is_older = false;
  bool is_newer = false;
  /// It lacks a field that is `copied_from` one that it has. This describes the first such field.
  std::string missed_copy;
};
TableFit fit_of(const TableDef& table, const TableDef& stored);

/// Whether two lists, in any versions of a table, have the same fields.
bool same_fields(std::span<const FieldPath> left, std::span<const FieldPath> right);

/// The version of `table` that `schema` has or has dropped. Null if there is none.
const TableDef* version_in(const Schema& schema, const TableDef& table);

/// Whether `schema` declares anything that none of `known` does. The last of those is a database's
/// present schema, and the others are those that it had before.
bool declares_anything_new(const Schema& schema, std::span<const Schema> known);

// The results of these keep the ordinals and the text() of the first argument.

/// `next`, remembering the former names, dropped tables and retired message types of `previous`,
/// and those that it makes itself. With no `previous`, it has only its own `renamed_from`.
Schema with_past_of(const Schema& next, const Schema* previous);

/// `schema`, also knowing the names that its tables and fields have in `other`.
Schema with_names_of(const Schema& schema, const Schema& other);

/// `schema`, with each field that `later` marks `secret` marked so too, and no longer used as an
/// event's key, namespace or filter key. If there is nothing to mark, the result has the same
/// data_of().
Schema with_secrets_of(const Schema& schema, const Schema& later);

}  // namespace wakedb::detail
