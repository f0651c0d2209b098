#pragma once

#include <wakedb/schema.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace wakedb {
namespace detail {

/// What a Schema shares among its copies. Every list is sorted by name, so equal schemas agree on
/// every ordinal. Definitions point at each other: a list is never resized once it is filled.
struct SchemaData : std::enable_shared_from_this<SchemaData> {
  SchemaData() = default;
  SchemaData(const SchemaData&) = delete;
  SchemaData& operator=(const SchemaData&) = delete;

  std::vector<EnumDef> enums;      ///< Those that stored tables use, at any depth.
  std::vector<ObjectDef> objects;  ///< Likewise.
  std::vector<TableDef> tables;
  std::vector<MessageDef> messages;
  std::string text;

  /// A schema for each table that was dropped, with that table alone, as it last was.
  std::vector<Schema> dropped;
  std::vector<MessageDef> retired;

  // For the generator. These are not serialized.
  std::string name_space;          ///< The one in force at the end of the main file.
  std::vector<std::string> files;  ///< All that were read.

  /// Sets what follows from the rest: owners, ordinals, the links between fields, vector fields
  /// and the `holds_` flags.
  void link();
};

}  // namespace detail

using detail::SchemaData;

namespace loading {

/// What the attribute `time` may say. Each has three more decimal places than the one before.
inline constexpr std::array<std::string_view, 4> time_units = {"s", "ms", "us", "ns"};

/// Null if no definition has that name.
template <typename Definitions>
auto find_named(Definitions& definitions, std::string_view name)
    -> decltype(&*definitions.begin()) {
  const auto found = std::ranges::find_if(definitions, [&](auto& one) { return one.name == name; });
  return found == definitions.end() ? nullptr : &*found;
}

/// The same, for a list that is sorted by name.
template <typename Definition>
const Definition* find_sorted(const std::vector<Definition>& definitions, std::string_view name) {
  const auto found = std::ranges::lower_bound(definitions, name, std::less{}, &Definition::name);
  return found != definitions.end() && found->name == name ? &*found : nullptr;
}

template <typename Definition>
void sort_by_name(std::vector<Definition>& definitions) {
  std::ranges::sort(definitions, {}, &Definition::name);
}

/// Whether a table or a field has that name in some version of the schema.
bool has_name(const auto& definition, std::string_view name) {
  return definition.name == name || std::ranges::count(definition.other_names, name) > 0;
}

bool share_a_name(const auto& left, const auto& right) {
  const auto is_right = [&](const std::string& name) { return has_name(right, name); };
  return is_right(left.name) || std::ranges::any_of(left.other_names, is_right);
}

/// "Task" for "app.Task".
inline std::string_view short_name(std::string_view name) {
  return name.substr(name.rfind('.') + 1);
}

/// A field's type as a schema would spell it: "[app.Color]".
std::string type_name(const FieldDef& field);

/// "id,owner"
std::string names_of(std::span<const FieldPath> paths);

// keeps_the_rules() uses these two, so neither may come to say more of a stored path.

/// How many of a path's steps are vectors.
std::size_t vectors_on(const FieldPath& path);

/// Whether a path ends at a `secret` field or leads through one.
bool reaches_secret(const FieldPath& path);

/// The stored form of everything but the text and the past. Equal schemas give equal bytes.
std::string encode_definitions(const SchemaData& data);

/// The inverse of serialize_schema().
std::shared_ptr<SchemaData> decode_schema(std::string_view bytes);

}  // namespace loading
}  // namespace wakedb
