#include "load/field_attributes.h"

#include <fmt/format.h>

#include <bit>

#include "load/attribute_rules.h"
#include "load/field_layout.h"
#include "load/nearest_name.h"
#include "load/parsing.h"
#include "load/schema_data.h"

namespace wakedb::loading {
namespace {

namespace fb = flatbuffers;

template <typename Number, typename Bits = std::uint64_t>
std::uint64_t parse_bits(const std::string& text, const Place& place) {
  Number number{};
  if (!fb::StringToNumber(text.c_str(), &number)) {
    place.refuse(fmt::format("the default {} is not a number of its type", quoted_name(text)));
  }
  return std::bit_cast<Bits>(number);
}

std::uint64_t default_bits(Kind kind, const std::string& text, const Place& place) {
  if (kind == Kind::float32) return parse_bits<float, std::uint32_t>(text, place);
  if (kind == Kind::float64) return parse_bits<double>(text, place);
  if (kind == Kind::uint64) return parse_bits<std::uint64_t>(text, place);
  const std::uint64_t bits = parse_bits<std::int64_t>(text, place);
  if (kind == Kind::boolean) return bits == 0 ? 0 : 1;
  return bits & detail::mask_of(kind);
}

void set_type(FieldDef& field, const fb::Type& type, const Place& place) {
  field.vector = fb::IsVector(type) || fb::IsArray(type);
  field.array_length = type.fixed_length;
  if (field.vector && type.enum_def != nullptr && type.enum_def->is_union) {
    place.refuse("a vector of unions is not supported; use a vector of tables that each hold one");
  }
  field.kind = kind_of(type);
  if (fb::IsVector(type) && field.kind == Kind::uint8 && type.enum_def == nullptr) {
    field.kind = Kind::bytes;
    field.vector = false;
  }
}

void set_default(FieldDef& field, const std::string& text, const Place& place) {
  if (detail::has_default(field)) field.default_bits = default_bits(field.kind, text, place);
  // The only default that a vector can have is to be empty, and an absent one reads so.
  if (field.kind != Kind::string || field.vector || text == "0") return;
  if (!text.starts_with(default_text_mark)) {
    place.refuse("a string's default must be text in quotes");
  }
  if (field.required || field.json) {
    place.refuse(fmt::format("a {} field may not have a default; take one of the two away",
                             field.json ? "json" : "required"));
  }
  field.default_text = text.substr(1);
}

void set_time_unit(FieldDef& field, std::string_view unit, bool is_enum, const Place& place) {
  const auto* known = std::ranges::find(time_units, unit);
  if (known == time_units.end()) {
    place.refuse(fmt::format(R"("time" takes "s", "ms", "us" or "ns", not {})", quoted_name(unit)));
  }
  if (!detail::is_integer(field.kind) || is_enum) place.refuse("only an integer may be a \"time\"");
  if (detail::width_of(field.kind) < (unit == "s" ? 4U : 8U)) {
    place.refuse(
        fmt::format(R"(this integer is too small for a time in "{}": make it a long)", unit));
  }
  field.time_places = static_cast<std::uint8_t>(3 * (known - time_units.begin()));
}

FieldDef define_field(const fb::StructDef& object, const fb::FieldDef& parsed) {
  const Place place = place_of(object, parsed);
  const fb::Type& type = parsed.value.type;
  if (object.fixed && type.struct_def == &object) place.refuse("a struct may not hold itself");
  const Site site = object.fixed ? on_struct_field : on_table_field;
  check_built_in_attributes(parsed, site, place);
  const Attributes attributes = attributes_of(parsed, site, place);

  FieldDef field;
  field.name = parsed.name;
  field.other_names = former_names(field.name, attributes, place);
  field.offset = object.fixed ? parsed.value.offset : 0;
  set_type(field, type, place);
  field.optional = parsed.IsScalarOptional();
  field.deprecated = parsed.deprecated;
  field.required = parsed.IsRequired() && !parsed.deprecated;
  field.secret = attributes.contains("secret");
  field.event_omit = attributes.contains("event_omit");
  field.json = attributes.contains("json");
  set_default(field, parsed.value.constant, place);
  if (attributes.contains("time")) {
    set_time_unit(field, attributes.at("time"), type.enum_def != nullptr, place);
  }
  if (field.json && !fb::IsString(type)) place.refuse("only a string may be \"json\"");
  if (field.required && (field.secret || field.event_omit)) {
    place.refuse(fmt::format("a required field may not be \"{}\": events leave it out",
                             field.secret ? "secret" : "event_omit"));
  }
  return field;
}

// Which member a union holds is part of its value.
void share_marks(const FieldDef& choice, FieldDef& type) {
  type.deprecated = choice.deprecated;
  type.secret = choice.secret;
  type.event_omit = choice.event_omit;
  for (const std::string& name : choice.other_names) type.other_names.push_back(name + "_type");
}

void find_source(FieldDef& field, const std::string& name, std::vector<FieldDef>& fields,
                 const Place& place) {
  FieldDef* old = find_named(fields, name);
  if (old == nullptr) {
    place.refuse(fmt::format(R"("copied_from" names the unknown field {}{})", quoted_name(name),
                             nearest_name_hint(name, fields)));
  }
  field.copied_from = old;
  // Stored rows still hold the value there.
  old->secret = old->secret || field.secret;
  old->event_omit = old->event_omit || field.event_omit;
}

}  // namespace

Kind kind_of(const fb::Type& type) {
  if (type.base_type == fb::BASE_TYPE_UNION) return Kind::choice;
  if (type.base_type == fb::BASE_TYPE_UTYPE) return Kind::uint8;
  if (type.struct_def != nullptr) return type.struct_def->fixed ? Kind::structure : Kind::table;
  static_assert(fb::BASE_TYPE_STRING - fb::BASE_TYPE_BOOL == static_cast<int>(Kind::string),
                "Kind lists the scalars in FlatBuffers' order");
  const bool has_elements = fb::IsVector(type) || fb::IsArray(type);
  return static_cast<Kind>((has_elements ? type.element : type.base_type) - fb::BASE_TYPE_BOOL);
}

std::vector<FieldDef> define_fields(const fb::StructDef& object) {
  std::vector<FieldDef> fields;
  // The parser has put the fields in the order of their ids.
  for (const fb::FieldDef* parsed : object.fields.vec) {
    FieldDef field = define_field(object, *parsed);
    field.id = static_cast<std::uint16_t>(fields.size());
    if (field.kind == Kind::choice) share_marks(field, fields.back());
    fields.push_back(std::move(field));
  }
  // From the last, so that a mark passes down a whole chain of copies.
  for (std::size_t id = fields.size(); id-- > 0;) {
    const fb::FieldDef& parsed = *object.fields.vec[id];
    if (const fb::Value* source = parsed.attributes.Lookup("copied_from")) {
      find_source(fields[id], source->constant, fields, place_of(object, parsed));
    }
  }
  return fields;
}

}  // namespace wakedb::loading
