// Turns what FlatBuffers' parser finds into checked definitions, of all that stored tables use.

#include <flatbuffers/idl.h>
#include <fmt/format.h>
#include <wakedb/schema.h>

#include "load/attribute_rules.h"
#include "load/copied_fields.h"
#include "load/field_attributes.h"
#include "load/parsing.h"
#include "load/schema_data.h"
#include "load/schema_rules.h"

namespace wakedb {
namespace loading {
namespace {

namespace fb = flatbuffers;

std::string full_name(const fb::Definition& definition) {
  return definition.defined_namespace->GetFullyQualifiedName(definition.name);
}

// Fields are found by 16-bit offsets. A table may need padding before each.
std::size_t most_inline_bytes(const fb::StructDef& object) {
  if (object.fixed) return object.bytesize;
  std::size_t bytes = 8;
  for (const fb::FieldDef* field : object.fields.vec) {
    bytes += fb::InlineSize(field->value.type) + fb::InlineAlignment(field->value.type) - 1;
  }
  return bytes;
}

Site site_of(const fb::StructDef& object) { return object.fixed ? on_struct : on_table; }
Site site_of(const fb::EnumDef& parsed) { return parsed.is_union ? on_union : on_enum; }

EnumDef define_enum(const fb::EnumDef& parsed) {
  check_built_in_attributes(parsed, site_of(parsed), place_of(parsed));
  EnumDef enumeration{full_name(parsed),
                      kind_of(parsed.underlying_type),
                      parsed.attributes.Lookup("bit_flags") != nullptr,
                      {}};
  for (const fb::EnumVal* member : parsed.Vals()) {
    enumeration.members.push_back({member->name, member->GetAsInt64()});
  }
  return enumeration;
}

/// Those of a union, but for NONE.
std::vector<const fb::EnumVal*> members_of(const fb::EnumDef& parsed) {
  std::vector<const fb::EnumVal*> members;
  for (const fb::EnumVal* member : parsed.Vals()) {
    if (member->IsZero()) continue;
    if (member->union_type.struct_def == nullptr || member->union_type.struct_def->fixed) {
      place_of(parsed).refuse(
          fmt::format("its member {} is not a table; wrap it in one", member->name));
    }
    for (const fb::EnumVal* other : members) {
      if (other->GetAsUInt64() != member->GetAsUInt64()) continue;
      place_of(parsed).refuse(
          fmt::format("its members {} and {} are both {}; give each a number of its own",
                      other->name, member->name, member->GetAsUInt64()));
    }
    members.push_back(member);
  }
  if (members.empty()) place_of(parsed).refuse("it has no members; add one, or take it away");
  if (parsed.underlying_type.base_type != fb::BASE_TYPE_UTYPE) {
    place_of(parsed).refuse("a union's underlying type is not supported; take it away");
  }
  return members;
}

class Loader {
 public:
  std::shared_ptr<SchemaData> load(Source source) && {
    parse_source(parser_, source);
    for (const SourceFile& file : source.files) data_->files.push_back(file.name);
    for (const std::string& part : parser_.current_namespace_->components) {
      data_->name_space += (data_->name_space.empty() ? "" : ".") + part;
    }
    data_->text = std::move(source.text);

    check_declarations();
    if (stored_.empty()) {
      Place{source.files.back().name}.refuse(
          "no table is stored; mark one with (stored: \"name\", primary_key: \"field\")");
    }
    define_types();
    if (const ObjectDef* object = find_too_deep(*data_)) {
      place_of(*used_objects_.at(object->name))
          .refuse(fmt::format("the types within it nest more than {} deep", longest_type_chain));
    }
    define_tables();
    // A database whose stored schema breaks one of these rules could never be opened again.
    if (!keeps_the_rules(*data_)) {
      Place{source.files.back().name}.refuse(
          "it uses a form of declaration that wakedb cannot store; please report this schema");
    }
    data_->link();
    return data_;
  }

 private:
  // Notes the stored tables and message types. A mistake in one of wakedb's attributes is refused
  // wherever it is, since it may be why a table is not stored.
  void check_declarations() {
    for (const fb::EnumDef* parsed : parser_.enums_.vec) {
      attributes_of(*parsed, site_of(*parsed), place_of(*parsed));
    }
    for (const fb::StructDef* object : parser_.structs_.vec) {
      const Place place = place_of(*object);
      Attributes attributes = attributes_of(*object, site_of(*object), place);
      check_table_attributes(attributes, place);
      for (const fb::FieldDef* field : object->fields.vec) {
        attributes_of(*field, object->fixed ? on_struct_field : on_table_field,
                      place_of(*object, *field));
      }
      if (attributes.contains("message")) {
        check_built_in_attributes(*object, on_table, place);
        if (find_named(data_->messages, object->name) != nullptr) {
          place.refuse("another namespace has a message type of this name");
        }
        data_->messages.push_back({object->name, attributes["event"]});
      } else if (attributes.contains("stored")) {
        stored_.emplace_back(object, std::move(attributes));
        note_use(*object);
      }
    }
    sort_by_name(data_->messages);
  }

  void note_use(const fb::StructDef& stored) {
    for (std::vector pending{&stored}; !pending.empty();) {
      const fb::StructDef* object = pending.back();
      pending.pop_back();
      if (!used_objects_.emplace(full_name(*object), object).second) continue;
      for (const fb::FieldDef* field : object->fields.vec) {
        const fb::Type& type = field->value.type;
        if (type.enum_def != nullptr) used_enums_.emplace(full_name(*type.enum_def), type.enum_def);
        if (type.struct_def != nullptr) pending.push_back(type.struct_def);
        if (type.base_type != fb::BASE_TYPE_UNION) continue;
        for (const fb::EnumVal* member : members_of(*type.enum_def)) {
          pending.push_back(member->union_type.struct_def);
        }
      }
    }
  }

  void define_types() {
    for (const auto& [name, parsed] : used_enums_) data_->enums.push_back(define_enum(*parsed));
    for (const auto& [name, parsed] : used_objects_) data_->objects.emplace_back().name = name;
    for (ObjectDef& object : data_->objects) define_object(object, *used_objects_.at(object.name));
  }

  void define_object(ObjectDef& object, const fb::StructDef& parsed) {
    check_built_in_attributes(parsed, site_of(parsed), place_of(parsed));
    if (most_inline_bytes(parsed) > UINT16_MAX) {
      place_of(parsed).refuse("its scalars and structs must fit in 64 KiB");
    }
    if (parsed.fixed) {
      object.is_struct = true;
      object.struct_bytes = parsed.bytesize;
      object.struct_alignment = parsed.minalign;
    }
    object.fields = define_fields(parsed);
    for (FieldDef& field : object.fields) refer(field, parsed.fields.vec[field.id]->value.type);
    for (const FieldDef& field : object.fields) {
      const std::string mistake = field.copied_from ? mistake_in_copy(object, field) : "";
      if (!mistake.empty()) place_of(parsed, *parsed.fields.vec[field.id]).refuse(mistake);
    }
  }

  void refer(FieldDef& field, const fb::Type& type) const {
    if (type.struct_def) field.object = find_sorted(data_->objects, full_name(*type.struct_def));
    if (type.enum_def == nullptr) return;
    if (field.kind != Kind::choice) {
      field.enumeration = find_sorted(data_->enums, full_name(*type.enum_def));
      return;
    }
    for (const fb::EnumVal* parsed : members_of(*type.enum_def)) {
      FieldDef& member = field.members.emplace_back();
      member.member_number = static_cast<std::uint8_t>(parsed->GetAsUInt64());
      refer(member, parsed->union_type);
    }
  }

  void define_tables() {
    for (const auto& [parsed, attributes] : stored_) {
      const Place place = place_of(*parsed);
      TableDef table =
          define_table(*find_sorted(data_->objects, full_name(*parsed)), attributes, place);
      for (const TableDef& other : data_->tables) {
        if (other.name == table.name) {
          place.refuse(fmt::format("the stored name \"{}\" is taken by table {}", table.name,
                                   other.object->name));
        }
        if (!other.is_version_of(table)) continue;
        place.refuse(fmt::format(
            R"(it shares a former name with table {}, but a stored name stands for one table for )"
            R"(good; choose another, or take it out of "renamed_from")",
            other.object->name));
      }
      data_->tables.push_back(std::move(table));
    }
    sort_by_name(data_->tables);
  }

  fb::Parser parser_;
  std::shared_ptr<SchemaData> data_ = std::make_shared<SchemaData>();
  std::vector<std::pair<const fb::StructDef*, Attributes>> stored_;
  std::map<std::string, const fb::StructDef*> used_objects_;
  std::map<std::string, const fb::EnumDef*> used_enums_;
};

}  // namespace
}  // namespace loading

Schema Schema::load(const std::string& path, const std::vector<std::string>& include_directories) {
  return Schema(loading::Loader().load(loading::read_source(path, include_directories)));
}

Schema Schema::parse(std::string_view text, std::string_view file_name) {
  return Schema(loading::Loader().load(loading::source_from_text(text, file_name)));
}

}  // namespace wakedb
