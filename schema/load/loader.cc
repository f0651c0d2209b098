// Runs FlatBuffers' parser, and turns what it finds into checked definitions.

#include <flatbuffers/idl.h>
#include <fmt/format.h>
#include <wakedb/detail/quantities.h>
#include <wakedb/schema.h>

#include <bit>
#include <sstream>

#include "built_in_schema.h"
#include "load/field_layout.h"
#include "load/nearest_name.h"
#include "load/schema_data.h"
#include "load/schema_rules.h"
#include "load/schema_source.h"
#include "load/table_attributes.h"

namespace wakedb {
namespace loading {
namespace {

namespace fb = flatbuffers;

struct AttributeRule {
  std::string_view name;
  std::string_view belongs_on;
  bool takes_text;
};

constexpr std::string_view on_table = "a table";
constexpr std::string_view on_field = "a table's field";
constexpr std::string_view on_other = "";

constexpr AttributeRule attribute_rules[] = {
    {"stored", on_table, true},          {"primary_key", on_table, true},
    {"index", on_table, true},           {"unique", on_table, true},
    {"topic", on_table, true},           {"event_key", on_table, true},
    {"event_namespace", on_table, true}, {"filter_keys", on_table, true},
    {"silent_deletes", on_table, false}, {"message", on_table, false},
    {"event", on_table, true},           {"secret", on_field, false},
    {"event_omit", on_field, false},     {"json", on_field, false},
    {"history", on_table, true}};

Attributes attributes_of(const fb::Definition& definition, std::string_view site,
                         const Place& place) {
  Attributes attributes;
  for (const auto& [name, value] : definition.attributes.dict) {
    const auto refuse = [&place, &name = name](std::string_view mistake) {
      place.refuse(fmt::format("the attribute \"{}\" {}", name, mistake));
    };
    if (name == "nested_flatbuffer" || name == "flexbuffer" || name == "hash") {
      refuse("is not supported");
    }
    if (name == "key") refuse("is not supported; a stored table names its \"primary_key\"");
    if (name == "force_align" && fb::StringToUInt(value->constant.c_str()) > 8) {
      refuse("may be 8 at most");
    }
    const auto* rule = std::ranges::find(attribute_rules, name, &AttributeRule::name);
    if (rule == std::end(attribute_rules)) continue;
    if (rule->belongs_on != site) refuse(fmt::format("belongs on {}", rule->belongs_on));
    if (rule->takes_text && (!fb::IsString(value->type) ||
                             value->constant.find_first_not_of(" \t\r\n") == std::string::npos)) {
      refuse("needs a value, as text in quotes");
    }
    if (!rule->takes_text && value->type.base_type != fb::BASE_TYPE_NONE) refuse("takes no value");
    attributes[name] = rule->takes_text ? value->constant : "";
  }
  return attributes;
}

std::string full_name(const fb::Definition& definition) {
  return definition.defined_namespace->GetFullyQualifiedName(definition.name);
}

Place place_of(const fb::StructDef& object) {
  return {object.file, (object.fixed ? "struct " : "table ") + object.name};
}

Kind kind_of(const fb::Type& type) {
  if (type.struct_def != nullptr) return type.struct_def->fixed ? Kind::structure : Kind::table;
  static_assert(fb::BASE_TYPE_STRING - fb::BASE_TYPE_BOOL == static_cast<int>(Kind::string),
                "Kind lists the scalars in FlatBuffers' order");
  return static_cast<Kind>((fb::IsVector(type) ? type.element : type.base_type) -
                           fb::BASE_TYPE_BOOL);
}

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

// All of a field but its references to other definitions.
FieldDef define_field(const fb::StructDef& object, const fb::FieldDef& parsed) {
  const Place place{parsed.file, place_of(object).declaration, parsed.name};
  const fb::Type& type = parsed.value.type;
  if (fb::IsArray(type)) place.refuse("fixed-length arrays are not supported");
  if (object.fixed && type.struct_def == &object) place.refuse("a struct may not hold itself");
  const Attributes attributes = attributes_of(parsed, object.fixed ? on_other : on_field, place);

  FieldDef field;
  field.name = parsed.name;
  field.offset = object.fixed ? parsed.value.offset : 0;
  field.kind = kind_of(type);
  field.vector = fb::IsVector(type);
  if (field.vector && field.kind == Kind::uint8 && type.enum_def == nullptr) {
    field.kind = Kind::bytes;
    field.vector = false;
  }
  field.optional = parsed.IsScalarOptional();
  field.deprecated = parsed.deprecated;
  field.required = parsed.IsRequired() && !parsed.deprecated;
  field.secret = attributes.contains("secret");
  field.event_omit = attributes.contains("event_omit");
  field.json = attributes.contains("json");
  if (fb::IsScalar(type.base_type) && !field.optional) {
    field.default_bits = default_bits(field.kind, parsed.value.constant, place);
  }
  if (field.json && !fb::IsString(type)) place.refuse("only a string may be \"json\"");
  if (field.required && (field.secret || field.event_omit)) {
    place.refuse(fmt::format("a required field may not be \"{}\": events leave it out",
                             field.secret ? "secret" : "event_omit"));
  }
  return field;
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

EnumDef define_enum(const fb::EnumDef& parsed) {
  EnumDef enumeration{full_name(parsed),
                      kind_of(parsed.underlying_type),
                      parsed.attributes.Lookup("bit_flags") != nullptr,
                      {}};
  for (const fb::EnumVal* member : parsed.Vals()) {
    enumeration.members.push_back({member->name, member->GetAsInt64()});
  }
  return enumeration;
}

// The parser's message is "LINE: COLUMN: error: WHAT", placed just past the last token it read.
[[noreturn]] void refuse_syntax(const std::string& message, const std::vector<Token>& tokens,
                                const std::string& file) {
  std::pair<std::size_t, std::size_t> stop;
  std::istringstream numbers(message);
  (numbers >> stop.first).ignore() >> stop.second;
  const auto after = [&](std::string_view lead) {
    const std::size_t at = message.find(lead);
    return at == std::string::npos ? "" : message.substr(at + lead.size());
  };
  std::string mistake = after("error: ");
  const Token* culprit = &tokens.front();
  for (const Token& token : tokens) {
    if (std::pair(token.line, token.column) < stop) culprit = &token;
  }
  if (std::string type = after("not defined (check namespace): "); !type.empty()) {
    type.resize(std::min(type.find(','), type.size()));
    const auto use = std::ranges::adjacent_find(tokens, [&](const Token& lead, const Token& next) {
      return (lead.text == ":" || lead.text == "[") && next.text == type;
    });
    if (use != tokens.end()) culprit = &*use;
    mistake =
        fmt::format("unknown type {} (an enum must be declared before its use)", quoted_name(type));
  }
  if (const std::string name = after("declared before use: "); !name.empty()) {
    mistake = "unknown attribute " + quoted_name(name) +
              nearest_name_hint(name, std::span(attribute_rules));
  }
  std::ranges::replace_if(mistake, [](unsigned char c) { return c < 0x20; }, ' ');
  culprit->place_in(file).refuse(mistake.empty() ? message : mistake);
}

class Loader {
 public:
  std::shared_ptr<SchemaData> load(Source source) && {
    parser_.opts.no_warnings = true;
    parse({"wakedb.fbs", built_in_schema});
    bool has_own_history = false;
    for (const SourceFile& file : source.files) {
      parse(file);
      has_own_history = has_own_history || declares_attribute(outline(file.body), "history");
      data_->files.push_back(file.name);
    }
    for (const std::string& part : parser_.current_namespace_->components) {
      data_->name_space += (data_->name_space.empty() ? "" : ".") + part;
    }
    data_->text = std::move(source.text);

    if (has_own_history) set_aside_own_history();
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
    data_->link();
    return data_;
  }

 private:
  void parse(const SourceFile& file) {
    const std::vector<Token> tokens = outline(file.body);
    if (tokens.empty()) return;
    check_outline(tokens, file.name);
    // Given a file name, the parser would look at the disk, and skip files that it thinks it saw.
    if (!parser_.Parse(file.body.c_str())) refuse_syntax(parser_.error_, tokens, file.name);
    // So it also leaves each new definition's `file` empty, which is then free to hold its place.
    const DeclarationLines lines(tokens, file.name);
    for (fb::EnumDef* parsed : parser_.enums_.vec) {
      if (parsed->file.empty()) parsed->file = lines.where(parsed->name);
    }
    for (fb::StructDef* object : parser_.structs_.vec) {
      if (!object->file.empty()) continue;
      object->file = lines.where(object->name);
      for (fb::FieldDef* field : object->fields.vec) {
        field->file = lines.where(object->name, field->name);
      }
    }
  }

  // A schema that declares "history" itself means something of its own by it, which must not start
  // to destroy a table's past. Where it could as well mean wakedb's, only its author can tell.
  void set_aside_own_history() {
    for (fb::EnumDef* parsed : parser_.enums_.vec) parsed->attributes.dict.erase("history");
    for (fb::StructDef* object : parser_.structs_.vec) {
      const fb::Value* history = object->attributes.Lookup("history");
      if (history != nullptr && object->attributes.Lookup("stored") != nullptr &&
          fb::IsString(history->type) && detail::parse_age(history->constant).has_value()) {
        place_of(*object).refuse(
            R"(this schema declares its own attribute "history", but wakedb has one too, which )"
            R"(removes a table's changes from the log at that age; rename yours or, to use )"
            R"(wakedb's, delete the line: attribute "history";)");
      }
      object->attributes.dict.erase("history");
      for (fb::FieldDef* field : object->fields.vec) field->attributes.dict.erase("history");
    }
  }

  // Checks every declaration, used or not, and notes the stored tables and message types.
  void check_declarations() {
    for (const fb::EnumDef* parsed : parser_.enums_.vec) {
      attributes_of(*parsed, on_other, {parsed->file, "enum " + parsed->name});
    }
    for (const fb::StructDef* object : parser_.structs_.vec) {
      const Place place = place_of(*object);
      Attributes attributes = attributes_of(*object, object->fixed ? on_other : on_table, place);
      check_table_attributes(attributes, place);
      if (most_inline_bytes(*object) > UINT16_MAX) {
        place.refuse("its scalars and structs must fit in 64 KiB");
      }
      for (const fb::FieldDef* field : object->fields.vec) define_field(*object, *field);
      if (attributes.contains("message")) {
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
      }
    }
  }

  void define_types() {
    for (const auto& [name, parsed] : used_enums_) data_->enums.push_back(define_enum(*parsed));
    for (const auto& [name, parsed] : used_objects_) data_->objects.emplace_back().name = name;
    for (ObjectDef& object : data_->objects) {
      const fb::StructDef& parsed = *used_objects_.at(object.name);
      if (parsed.fixed) {
        object.is_struct = true;
        object.struct_bytes = parsed.bytesize;
        object.struct_alignment = parsed.minalign;
      }
      // The parser has put the fields in the order of their ids.
      for (const fb::FieldDef* parsed_field : parsed.fields.vec) {
        FieldDef field = define_field(parsed, *parsed_field);
        field.id = static_cast<std::uint16_t>(object.fields.size());
        const fb::Type& type = parsed_field->value.type;
        if (type.enum_def) field.enumeration = find_sorted(data_->enums, full_name(*type.enum_def));
        if (type.struct_def)
          field.object = find_sorted(data_->objects, full_name(*type.struct_def));
        object.fields.push_back(std::move(field));
      }
    }
  }

  void define_tables() {
    for (const auto& [parsed, attributes] : stored_) {
      const Place place = place_of(*parsed);
      TableDef table =
          define_table(*find_sorted(data_->objects, full_name(*parsed)), attributes, place);
      if (const TableDef* other = find_named(data_->tables, table.name)) {
        place.refuse(fmt::format("the stored name \"{}\" is taken by table {}", table.name,
                                 other->object->name));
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

Schema Schema::load(const std::string& path) {
  return Schema(loading::Loader().load(loading::read_source(path)));
}

Schema Schema::parse(std::string_view text, std::string_view file_name) {
  return Schema(loading::Loader().load(loading::source_from_text(text, file_name)));
}

}  // namespace wakedb
