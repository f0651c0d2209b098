#include "row_size.h"

#include <fmt/format.h>
#include <wakedb/error.h>
#include <wakedb/limits.h>

#include <algorithm>

#include "program/json_parts.h"

namespace wakedb::cli {
namespace {

// What a vector takes for each element, with the length or header that a string or table begins
// with.
std::size_t element_bytes(const FieldDef& field) {
  switch (field.kind) {
    case Kind::boolean:
    case Kind::int8:
    case Kind::uint8:
      return 1;
    case Kind::int16:
    case Kind::uint16:
      return 2;
    case Kind::int32:
    case Kind::uint32:
    case Kind::float32:
      return 4;
    case Kind::structure:
      return field.object->struct_bytes;
    default:
      return 8;
  }
}

// An escape stands for at least one byte.
std::size_t least_string_bytes(std::string_view quoted) {
  std::size_t bytes = 0;
  for (std::size_t at = 1; at + 1 < quoted.size(); ++at, ++bytes) {
    if (quoted[at] == '\\') at += quoted[at + 1] == 'u' ? 5U : 1U;
  }
  return bytes;
}

// Adds up the least that each value can take in a row. A scalar in a table counts for nothing,
// since a default is not stored.
class RowScale {
 public:
  explicit RowScale(const TableDef& table) : table_(table) {}

  void add_object(const ObjectDef& type, std::string_view object) {
    program::for_each_json_member(object, [&](const program::JsonMember& member) {
      const FieldDef* field = field_at(type, member.name);
      if (field == nullptr) return add(member.name.size() + member.value.size());
      if (!field->vector || !member.value.starts_with('[')) return add_value(*field, member.value);
      program::for_each_json_element(member.value, [&](std::string_view element) {
        add(element_bytes(*field));
        add_value(*field, element);
      });
    });
  }

 private:
  // Null if the name, which may be a path, leads nowhere.
  static const FieldDef* field_at(const ObjectDef& type, std::string_view name) {
    for (const ObjectDef* object = &type; object != nullptr;) {
      const std::size_t dot = name.find('.');
      const auto field = std::ranges::find(object->fields, name.substr(0, dot), &FieldDef::name);
      if (field == object->fields.end()) break;
      if (dot == std::string_view::npos) return &*field;
      object = field->object;
      name.remove_prefix(dot + 1);
    }
    return nullptr;
  }

  void add_value(const FieldDef& field, std::string_view value) {
    // The row's builder has the last word on a union, whose member is not known here.
    if (value == "null" || field.kind == Kind::choice) return;
    if (value.starts_with('{') && field.object != nullptr) {
      add_object(*field.object, value);
    } else if (field.json || value.starts_with('{') || value.starts_with('[')) {
      add_json(value);
    } else if (value.starts_with('"') && field.kind == Kind::string) {
      add(least_string_bytes(value));
    } else if (value.starts_with('"') && field.kind == Kind::bytes) {
      add(least_string_bytes(value) / 4 * 3);
    }
  }

  // A `json` field keeps its text, but for the spaces between tokens.
  void add_json(std::string_view value) {
    bool in_string = false;
    for (std::size_t at = 0; at < value.size(); ++at) {
      if (in_string || static_cast<unsigned char>(value[at]) > ' ') add(1);
      if (value[at] == '"') in_string = !in_string;
      if (value[at] == '\\') ++at;
    }
  }

  void add(std::size_t bytes) {
    bytes_ += bytes;
    if (bytes_ <= limits::row_bytes) return;
    throw Error(ErrorCode::limit_exceeded,
                fmt::format(R"(table "{}": the row is over the limit of {} bytes)", table_.name,
                            limits::row_bytes));
  }

  const TableDef& table_;
  std::size_t bytes_ = 0;
};

}  // namespace

void check_row_size(const TableDef& table, std::string_view object) {
  if (object.size() > limits::row_bytes) RowScale(table).add_object(*table.object, object);
}

}  // namespace wakedb::cli
