#include "values/binary_schema.h"

#include <flatbuffers/reflection.h>

#include <array>
#include <bit>
#include <cstdint>
#include <iterator>
#include <map>
#include <vector>

namespace wakedb::c {
namespace {

template <typename T>
using Offsets = std::vector<flatbuffers::Offset<T>>;

/// What one value of a kind is, where `bytes` counts as its elements.
reflection::BaseType base_type_of(Kind kind) {
  using namespace reflection;
  constexpr std::array types = {Bool,  Byte,  UByte,  Short,  UShort, Int, UInt, Long,
                                ULong, Float, Double, String, UByte,  Obj, Obj,  Union};
  return types.at(static_cast<std::size_t>(kind));
}

std::uint32_t size_of(reflection::BaseType type) {
  return static_cast<std::uint32_t>(flatbuffers::GetTypeSize(type));
}

std::int64_t default_integer_of(const FieldDef& field) {
  const std::uint64_t bits = field.default_bits;
  if (field.kind == Kind::int8) return static_cast<std::int8_t>(bits);
  if (field.kind == Kind::int16) return static_cast<std::int16_t>(bits);
  if (field.kind == Kind::int32) return static_cast<std::int32_t>(bits);
  return field.kind <= Kind::uint64 ? static_cast<std::int64_t>(bits) : 0;
}

double default_real_of(const FieldDef& field) {
  if (field.kind == Kind::float64) return std::bit_cast<double>(field.default_bits);
  if (field.kind != Kind::float32) return 0;
  return std::bit_cast<float>(static_cast<std::uint32_t>(field.default_bits));
}

class SchemaWriter {
 public:
  std::string write(const TableDef& table) && {
    collect(*table.object);
    Offsets<reflection::Object> objects;
    Offsets<reflection::Enum> enums;
    objects.reserve(objects_.size());
    enums.reserve(enums_.size());
    for (const auto& [name, object] : objects_) objects.push_back(add_object(*object));
    for (const auto& [name, user] : enums_) enums.push_back(add_enum(*user));
    const auto root = objects[static_cast<std::size_t>(place_of(objects_, table.object->name))];
    reflection::FinishSchemaBuffer(
        builder_, reflection::CreateSchemaDirect(builder_, &objects, &enums, "", "", root));
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }

 private:
  void collect(const ObjectDef& object) {
    if (!objects_.emplace(object.name, &object).second) return;
    for (const FieldDef& field : object.fields) {
      if (field.object != nullptr) collect(*field.object);
      for (const FieldDef& member : field.members) collect(*member.object);
      if (field.enumeration == nullptr) continue;
      const FieldDef*& user = enums_[field.enumeration->name];
      if (user == nullptr || field.union_field != nullptr) user = &field;
    }
  }

  /// Types refer to one another by their places in the order of names.
  static std::int32_t place_of(const auto& sorted, const std::string& name) {
    return static_cast<std::int32_t>(std::distance(sorted.begin(), sorted.find(name)));
  }

  flatbuffers::Offset<reflection::Type> add_type(const FieldDef& field) {
    const auto one = field.union_field != nullptr ? reflection::UType : base_type_of(field.kind);
    const EnumDef* named = (field.kind == Kind::choice ? *field.type_field : field).enumeration;
    std::int32_t index = -1;
    if (named != nullptr) index = place_of(enums_, named->name);
    if (one == reflection::Obj) index = place_of(objects_, field.object->name);
    const std::uint32_t size = field.kind == Kind::structure
                                   ? static_cast<std::uint32_t>(field.object->struct_bytes)
                                   : size_of(one);
    if (!field.vector && field.kind != Kind::bytes) {
      return reflection::CreateType(builder_, one, reflection::None, index, 0, size);
    }
    const auto many = field.array_length != 0 ? reflection::Array : reflection::Vector;
    return reflection::CreateType(builder_, many, one, index, field.array_length,
                                  sizeof(flatbuffers::uoffset_t), size);
  }

  Offsets<reflection::KeyValue> add_attributes(const FieldDef& field) {
    constexpr std::array time_units = {"s", "ms", "us", "ns"};
    Offsets<reflection::KeyValue> attributes;
    const auto add = [&](const char* name, const std::string& value = "0") {
      const auto key = builder_.CreateString(name);
      attributes.push_back(reflection::CreateKeyValue(builder_, key, builder_.CreateString(value)));
    };
    if (field.secret) add("secret");
    if (field.event_omit) add("event_omit");
    if (field.json) add("json");
    if (field.time_places) add("time", time_units.at(*field.time_places / 3U));
    if (field.copied_from != nullptr) add("copied_from", field.copied_from->name);
    if (field.default_text) add("default", *field.default_text);
    return attributes;
  }

  flatbuffers::Offset<reflection::Object> add_object(const ObjectDef& object) {
    Offsets<reflection::Field> fields;
    for (const FieldDef& field : object.fields) {
      const auto type = add_type(field);
      Offsets<reflection::KeyValue> attributes = add_attributes(field);
      const bool may_be_absent = field.vector || field.kind > Kind::float64;
      fields.push_back(reflection::CreateFieldDirect(
          builder_, field.name.c_str(), type, field.id,
          object.is_struct ? field.offset : flatbuffers::FieldIndexToOffset(field.id),
          default_integer_of(field), default_real_of(field), field.deprecated, field.required,
          false, attributes.empty() ? nullptr : &attributes, nullptr,
          field.optional ||
              (may_be_absent && !object.is_struct && !field.required && !field.default_text)));
    }
    return reflection::CreateObjectDirect(
        builder_, object.name.c_str(), &fields, object.is_struct,
        object.is_struct ? static_cast<std::int32_t>(object.struct_alignment) : 1,
        static_cast<std::int32_t>(object.struct_bytes));
  }

  /// Only a field that uses an enum can tell whether it is a union, and of which tables.
  flatbuffers::Offset<reflection::Enum> add_enum(const FieldDef& user) {
    const EnumDef& definition = *user.enumeration;
    const FieldDef* choice = user.union_field;
    Offsets<reflection::EnumVal> values;
    for (const EnumDef::Member& value : definition.members) {
      auto type = reflection::CreateType(builder_);
      for (std::size_t at = 0; choice != nullptr && at < choice->members.size(); ++at) {
        const FieldDef& member = choice->members[at];
        if (member.member_number != value.value) continue;
        type = reflection::CreateType(builder_, reflection::Obj, reflection::None,
                                      place_of(objects_, member.object->name));
      }
      values.push_back(
          reflection::CreateEnumValDirect(builder_, value.name.c_str(), value.value, type));
    }
    const auto base = choice != nullptr ? reflection::UType : base_type_of(definition.kind);
    const auto underlying = reflection::CreateType(
        builder_, base, reflection::None, place_of(enums_, definition.name), 0, size_of(base));
    Offsets<reflection::KeyValue> attributes;
    if (definition.bit_flags) {
      attributes.push_back(reflection::CreateKeyValueDirect(builder_, "bit_flags", "0"));
    }
    return reflection::CreateEnumDirect(builder_, definition.name.c_str(), &values,
                                        choice != nullptr, underlying,
                                        attributes.empty() ? nullptr : &attributes);
  }

  flatbuffers::FlatBufferBuilder builder_;
  std::map<std::string, const ObjectDef*> objects_;
  /// For each enum, a field that uses it.
  std::map<std::string, const FieldDef*> enums_;
};

}  // namespace

std::string binary_schema_of(const TableDef& table) { return SchemaWriter().write(table); }

}  // namespace wakedb::c
