#include "cpp_types.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cmath>
#include <set>

#include "cpp_names.h"
#include "load/field_layout.h"

namespace wakedb::generator {
namespace {

using loading::short_name;

// Adds `object`, after all that it holds.
void visit(const ObjectDef& object, std::set<const ObjectDef*>& seen,
           std::vector<const ObjectDef*>& order) {
  if (!seen.insert(&object).second) return;
  for (const FieldDef& field : object.fields) {
    for (const FieldDef& form : detail::forms_of(field)) {
      if (form.object != nullptr) visit(*form.object, seen, order);
    }
  }
  order.push_back(&object);
}

std::set<const ObjectDef*> reached_from(const ObjectDef& object) {
  std::set<const ObjectDef*> seen;
  std::vector<const ObjectDef*> order;
  visit(object, seen, order);
  return seen;
}

std::string boxed(const std::string& type) {
  return fmt::format("::wakedb::generated::Box<{}>", type);
}

template <typename Float, typename Bits>
std::string float_literal(Bits bits, std::string_view type, std::string_view suffix) {
  const auto value = std::bit_cast<Float>(bits);
  if (!std::isfinite(value)) {
    return fmt::format("std::bit_cast<{}>(std::uint{}_t{{{:#x}}})", type, 8 * sizeof bits, bits);
  }
  const std::string digits = fmt::format("{}", value);
  const bool is_whole = digits.find_first_of(".e") == std::string::npos;
  return fmt::format("{}{}{}", digits, is_whole ? ".0" : "", suffix);
}

// All types go into one namespace. One from elsewhere keeps its own as a prefix only if need be.
std::string flat_name(const SchemaData& schema, std::string name) {
  const auto is_namesake = [&](const auto& other) {
    return short_name(other.name) == short_name(name);
  };
  const auto namesakes = std::ranges::count_if(schema.enums, is_namesake) +
                         std::ranges::count_if(schema.objects, is_namesake);
  if (namesakes == 1 || name == fmt::format("{}.{}", schema.name_space, short_name(name))) {
    return std::string(short_name(name));
  }
  std::ranges::replace(name, '.', '_');
  return name;
}

}  // namespace

CppTypes::CppTypes(const SchemaData& schema) {
  for (std::string_view rest = schema.name_space; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find('.'));
    name_space_ += (name_space_.empty() ? "" : "::") + Scope({"std"}).claim(part);
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
  }

  // The schema's own names come first, so that it is the derived ones that give way.
  Scope scope({"schema", "to_string", "has_flags", "std", "wakedb"});
  for (const EnumDef& enumeration : schema.enums) {
    names_[&enumeration] = scope.claim(flat_name(schema, enumeration.name));
    Scope members;
    for (const auto& member : enumeration.members) names_[&member] = members.claim(member.name);
  }
  for (const ObjectDef& object : schema.objects) {
    names_[&object] = scope.claim(flat_name(schema, object.name));
  }
  for (const TableDef& table : schema.tables) names_[&table] = scope.claim(table.name);
  for (const MessageDef& message : schema.messages) names_[&message] = scope.claim(message.name);

  for (const ObjectDef& object : schema.objects) {
    companions_[&object] = scope.claim(name(object) + "View");
    name_members(object);
  }
  // A union's own name goes to its variant, and the enum of its members is named after that.
  for (const ObjectDef& object : schema.objects) {
    for (const FieldDef& field : object.fields) {
      if (field.kind != Kind::choice) continue;
      const EnumDef* types = field.type_field->enumeration;
      if (!variants_.emplace(types, name(*types)).second) continue;
      unions_.push_back(&field);
      companions_[types] = scope.claim(name(*types) + "View");
      names_[types] = scope.claim(name(*types) + "Type");
    }
  }
  for (const TableDef& table : schema.tables) {
    companions_[&table] = scope.claim(name(*table.object) + "Table");
    Scope members({"View", "Record", "Key", "table_definition", "encode_record", companion(table)});
    for (const IndexDef& index : table.indexes) names_[&index] = members.claim(index.name);
  }
}

void CppTypes::name_members(const ObjectDef& object) {
  Scope scope;
  if (!object.is_struct) {
    // The view's own members, those of Stored, which derives from it, and the aggregate's.
    scope = Scope({companion(object), "of", "to_value", "position_", "Stored", "created_revision",
                   "modified_revision", "row_", "wakedb_redacted"});
  }
  for (const FieldDef& field : object.fields) names_[&field] = scope.claim(field.name);
  for (const FieldDef& field : object.fields) {
    companions_[&field] = scope.claim("has_" + field.name);
  }
}

std::string CppTypes::qualified(const std::string& name) const {
  return name_space_.empty() ? "::" + name : fmt::format("::{}::{}", name_space_, name);
}

const std::string& CppTypes::variant_name(const FieldDef& choice) const {
  return variants_.at(choice.type_field->enumeration);
}

const std::string& CppTypes::variant_view_name(const FieldDef& choice) const {
  return companion(*choice.type_field->enumeration);
}

std::string CppTypes::member_type(const FieldDef& choice, const FieldDef& member) const {
  const auto holds_this_union = [&](const ObjectDef* object) {
    return std::ranges::count(object->fields, choice.type_field->enumeration,
                              &FieldDef::enumeration) > 0;
  };
  const std::string type = value_type(member);
  return std::ranges::any_of(reached_from(*member.object), holds_this_union) ? boxed(type) : type;
}

std::string CppTypes::record_type(const ObjectDef& object, const FieldDef& field,
                                  bool is_key) const {
  const std::string type = value_type(field);
  if (field.kind == Kind::table && reached_from(*field.object).contains(&object))
    return boxed(type);
  const bool always_there = is_key || object.is_struct || field.required ||
                            field.kind == Kind::choice || detail::is_never_absent(field);
  return always_there ? type : fmt::format("std::optional<{}>", type);
}

std::string CppTypes::value_type(const FieldDef& field) const {
  if (field.array_length != 0) return view_type(field);
  if (field.kind == Kind::choice) return qualified(variant_name(field));
  const std::string element = field.kind == Kind::string  ? "std::string"
                              : field.kind == Kind::bytes ? "std::vector<std::uint8_t>"
                              : field.kind == Kind::table ? qualified(name(*field.object))
                                                          : element_view_type(field);
  return field.vector ? fmt::format("std::vector<{}>", element) : element;
}

std::string CppTypes::view_type(const FieldDef& field) const {
  if (field.kind == Kind::choice) return qualified(variant_view_name(field));
  const std::string element = element_view_type(field);
  if (field.array_length != 0)
    return fmt::format("std::array<{}, {}>", element, field.array_length);
  return field.vector ? fmt::format("::wakedb::generated::VectorView<{}>", element) : element;
}

std::string CppTypes::element_view_type(const FieldDef& field) const {
  if (field.kind == Kind::string) return "std::string_view";
  if (field.kind == Kind::bytes) return "std::span<const std::uint8_t>";
  if (field.kind == Kind::table) return qualified(companion(*field.object));
  if (field.kind == Kind::structure) return qualified(name(*field.object));
  return field.enumeration ? qualified(name(*field.enumeration)) : scalar_type(field.kind);
}

std::string CppTypes::default_value(const FieldDef& field) const {
  if (field.default_text) {
    return fmt::format("{{{}, {}}}", string_literal(*field.default_text),
                       field.default_text->size());
  }
  const std::uint64_t bits = field.default_bits;
  if (field.kind == Kind::boolean) return bits != 0 ? "true" : "false";
  if (field.kind == Kind::float64) return float_literal<double>(bits, "double", "");
  if (field.kind == Kind::float32) {
    return float_literal<float>(static_cast<std::uint32_t>(bits), "float", "F");
  }
  const std::string number = integer_literal(field.kind, bits);
  return field.enumeration ? fmt::format("{}{{{}}}", element_view_type(field), number) : number;
}

std::string scalar_type(Kind kind) {
  static constexpr std::array names = {"bool",          "std::int8_t",   "std::uint8_t",
                                       "std::int16_t",  "std::uint16_t", "std::int32_t",
                                       "std::uint32_t", "std::int64_t",  "std::uint64_t",
                                       "float",         "double"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string integer_literal(Kind kind, std::uint64_t bits) {
  const std::size_t unused = 64 - 8 * detail::width_of(kind);
  if (!detail::is_signed_integer(kind)) return fmt::format("{}U", bits);
  const std::int64_t value = static_cast<std::int64_t>(bits << unused) >> unused;
  return value == INT64_MIN ? "INT64_MIN" : std::to_string(value);
}

std::string string_literal(std::string_view bytes, std::size_t width) {
  std::string text = "\"";
  std::size_t line_start = 0;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = byte >= 0x20 && byte < 0x7f && c != '"' && c != '\\' && c != '?';
    text += plain ? std::string(1, c) : c == '\n' ? "\\n" : fmt::format("\\{:03o}", byte);
    if (c == '\n' || text.size() - line_start > width) {
      line_start = text.size();
      text += "\"\n      \"";
    }
  }
  return text + '"';
}

std::vector<const ObjectDef*> in_order_of_need(const std::vector<ObjectDef>& objects) {
  std::set<const ObjectDef*> seen;
  std::vector<const ObjectDef*> order;
  for (const ObjectDef& object : objects) visit(object, seen, order);
  return order;
}

}  // namespace wakedb::generator
