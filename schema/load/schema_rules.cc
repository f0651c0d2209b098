// Stored schemas must pass all of this, so it may only ever be loosened: see keeps_the_rules().

#include "load/schema_rules.h"

#include <flatbuffers/util.h>
#include <wakedb/limits.h>

#include <bit>
#include <functional>
#include <set>

#include "load/copied_fields.h"
#include "load/field_layout.h"
#include "load/schema_outline.h"

namespace wakedb::loading {
namespace {

using std::ranges::all_of;

// A chain of tables ends where it meets itself. One of structs never would.
class ChainMeasure {
 public:
  explicit ChainMeasure(const SchemaData& data) : data_(data), lengths_(data.objects.size()) {}

  std::size_t length_from(const ObjectDef& object, std::size_t depth) {
    std::size_t& length = lengths_[static_cast<std::size_t>(&object - data_.objects.data())];
    if (length != 0) return length;
    length = object.is_struct ? longest_type_chain : 1;
    if (depth > longest_type_chain) return length;
    std::size_t below = 0;
    for (const FieldDef& field : object.fields) {
      for (const FieldDef& form : detail::forms_of(field)) {
        if (form.object != nullptr) below = std::max(below, length_from(*form.object, depth + 1));
      }
    }
    return length = below + 1;
  }

 private:
  const SchemaData& data_;
  std::vector<std::size_t> lengths_;
};

bool is_qualified_name(std::string_view name) {
  for (std::size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.')) {
    if (!is_identifier(name.substr(0, dot))) return false;
    name.remove_prefix(dot + 1);
  }
  return is_identifier(name);
}

template <typename Definition>
bool names_ascend(const std::vector<Definition>& list, bool (*is_name)(std::string_view)) {
  return all_of(list, is_name, &Definition::name) &&
         std::ranges::adjacent_find(list, std::greater_equal(), &Definition::name) == list.end();
}

bool names_differ(const auto& list) {
  std::set<std::string_view> seen;
  return all_of(list,
                [&](auto& one) { return is_identifier(one.name) && seen.insert(one.name).second; });
}

bool is_sound_enum(const EnumDef& enumeration) {
  return enumeration.kind > Kind::boolean && enumeration.kind <= Kind::uint64 &&
         names_differ(enumeration.members);
}

bool is_sound_field(const FieldDef& field) {
  const Kind kind = field.kind;
  const bool is_object = kind == Kind::structure || kind == Kind::table;
  if (kind > Kind::choice || (field.object != nullptr) != is_object) return false;
  const std::uint64_t largest_default = kind == Kind::boolean ? 1 : detail::mask_of(kind);
  const bool is_one_scalar = detail::is_scalar(kind) && !field.vector;
  return (field.object == nullptr || field.object->is_struct == (kind == Kind::structure)) &&
         (field.enumeration == nullptr || field.enumeration->kind == kind) &&
         field.default_bits <= (detail::has_default(field) ? largest_default : 0) &&
         (!field.optional || is_one_scalar) && (!field.vector || kind != Kind::bytes) &&
         (!field.json || (kind == Kind::string && !field.vector)) &&
         (!field.required ||
          !(is_one_scalar || field.deprecated || field.secret || field.event_omit));
}

bool is_valid_utf8(const std::string& bytes) {
  for (const char* at = bytes.c_str(); at < bytes.c_str() + bytes.size();) {
    if (flatbuffers::FromUTF8(&at) < 0) return false;
  }
  return true;
}

bool has_sound_additions(const FieldDef& field) {
  const bool is_plain_string = field.kind == Kind::string && !field.vector && !field.json;
  return (!field.default_text ||
          (is_plain_string && !field.required && is_valid_utf8(*field.default_text))) &&
         (!field.time_places || (detail::is_integer(field.kind) && *field.time_places <= 9)) &&
         (field.array_length == 0 || field.vector) && all_of(field.other_names, is_identifier) &&
         field.members.empty() == (field.kind != Kind::choice);
}

bool is_sound_union(const FieldDef& field, const FieldDef& type) {
  std::set<std::uint8_t> numbers{0};
  const auto is_sound_member = [&](const FieldDef& member) {
    return member.object != nullptr && !member.object->is_struct &&
           numbers.insert(member.member_number).second;
  };
  return !field.vector && all_of(field.members, is_sound_member) && type.kind == Kind::uint8 &&
         type.enumeration != nullptr && detail::has_default(type) && type.default_bits == 0 &&
         type.copied_from == nullptr && type.deprecated == field.deprecated &&
         type.secret == field.secret && type.event_omit == field.event_omit;
}

bool has_sound_links(const ObjectDef& object) {
  return all_of(object.fields, [&](const FieldDef& field) {
    return field.array_length == 0 &&
           (field.kind != Kind::choice ||
            (field.id > 0 && is_sound_union(field, object.fields[field.id - 1]))) &&
           (field.copied_from == nullptr || mistake_in_copy(object, field).empty());
  });
}

bool is_sound_struct(const ObjectDef& object) {
  std::size_t end = 0;
  for (const FieldDef& field : object.fields) {
    if ((field.vector && field.array_length == 0) || !detail::is_inline(field) ||
        field.offset < end || field.optional || field.copied_from != nullptr || field.required ||
        field.deprecated || field.secret || field.event_omit) {
      return false;
    }
    if (detail::element_bytes(field) > UINT16_MAX) return false;
    end = field.offset + detail::slot_bytes(field);
  }
  return end > 0 && end <= object.struct_bytes && object.struct_bytes <= UINT16_MAX &&
         std::has_single_bit(object.struct_alignment) && object.struct_alignment <= 8 &&
         object.struct_bytes % object.struct_alignment == 0;
}

bool is_sound_object(const ObjectDef& object) {
  const auto is_in_place = [&](auto& field) { return field.id == &field - object.fields.data(); };
  // A vtable's size has 16 bits.
  constexpr std::size_t most_fields = (UINT16_MAX - detail::vtable_header_bytes) / 2;
  return object.fields.size() <= most_fields && names_differ(object.fields) &&
         all_of(object.fields, is_in_place) && all_of(object.fields, is_sound_field) &&
         all_of(object.fields, has_sound_additions) &&
         (object.is_struct ? is_sound_struct(object) : has_sound_links(object));
}

bool is_key_part(const FieldPath& path) {
  const FieldDef& field = path.leaf();
  return path.steps.size() == 1 && !detail::is_float(field.kind) && !field.vector &&
         !field.optional && !field.json && !field.secret && !field.event_omit && !field.deprecated;
}

bool is_sound_index(const IndexDef& index) {
  std::size_t vectors = 0;
  for (const FieldPath& path : index.fields) vectors += vectors_on(path);
  return !index.fields.empty() && vectors <= 1;
}

bool is_sound_table(const TableDef& table) {
  const auto gives_one = [](auto& path) { return vectors_on(path) == 0 && !reaches_secret(path); };
  const auto gives_list = [](auto& path) { return vectors_on(path) <= 1 && !reaches_secret(path); };
  return !table.primary_key.empty() && !table.object->is_struct &&
         all_of(table.primary_key, is_key_part) && names_differ(table.primary_key) &&
         names_ascend(table.indexes, is_identifier) && all_of(table.indexes, is_sound_index) &&
         !table.event_key.empty() && all_of(table.event_key, gives_one) &&
         (!table.event_namespace || gives_one(*table.event_namespace)) &&
         all_of(table.filter_keys, gives_list) && all_of(table.other_names, is_identifier) &&
         (!table.history || (table.history->count() >= 0 && *table.history <= limits::history_age));
}

}  // namespace

const ObjectDef* find_too_deep(const SchemaData& data) {
  ChainMeasure measure(data);
  for (const ObjectDef& object : data.objects) {
    if (measure.length_from(object, 1) > longest_type_chain) return &object;
  }
  return nullptr;
}

bool keeps_the_rules(const SchemaData& data) {
  const auto has_one_table = [](const Schema& dropped) {
    const std::vector<TableDef>& tables = detail::data_of(dropped)->tables;
    return tables.size() == 1 && tables[0].indexes.empty();
  };
  return names_ascend(data.enums, is_qualified_name) && all_of(data.enums, is_sound_enum) &&
         names_ascend(data.objects, is_qualified_name) && all_of(data.objects, is_sound_object) &&
         find_too_deep(data) == nullptr && !data.tables.empty() &&
         names_ascend(data.tables, is_identifier) && all_of(data.tables, is_sound_table) &&
         names_ascend(data.messages, is_identifier) && names_ascend(data.retired, is_identifier) &&
         all_of(data.dropped, has_one_table);
}

}  // namespace wakedb::loading
