#include "header.h"

#include <fmt/format.h>
#include <wakedb/detail/evolution.h>

#include "cpp_types.h"
#include "load/field_layout.h"

namespace wakedb::generator {
namespace {

using detail::has_default;
using detail::is_never_absent;
using detail::lies_in_table;

std::vector<const FieldDef*> live_fields(const ObjectDef& object) {
  std::vector<const FieldDef*> fields;
  for (const FieldDef& field : object.fields) {
    if (!field.deprecated) fields.push_back(&field);
  }
  return fields;
}

// An aggregate has no field for a union's type, since its variant tells that.
std::vector<const FieldDef*> aggregate_fields(const ObjectDef& object) {
  std::vector<const FieldDef*> fields = live_fields(object);
  std::erase_if(fields, [](const FieldDef* field) { return field->union_field != nullptr; });
  return fields;
}

// ", 1, 2"
std::string member_numbers(const FieldDef& choice) {
  std::string numbers;
  for (const FieldDef& member : choice.members)
    numbers += fmt::format(", {}", member.member_number);
  return numbers;
}

// Whether a view gives it as empty when it is absent.
bool is_sequence(const FieldDef& field) { return field.vector || detail::is_text(field.kind); }

bool may_be_redacted(const ObjectDef& object) {
  return !object.is_struct && (object.holds_secret || object.holds_event_omit);
}

// FNV-1a. It goes into symbols' names, so every build of the generator must give the same.
std::uint64_t fingerprint(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<std::uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

class HeaderWriter {
 public:
  explicit HeaderWriter(const Schema& schema)
      : schema_(schema), data_(*detail::data_of(schema)), types_(data_) {
    for (const ObjectDef* object : in_order_of_need(data_.objects)) {
      (object->is_struct ? structs_ : records_).push_back(object);
    }
  }

  std::string write() && {
    line("// Written by wakedb-generate. Change the schema, not this file.\n");
    line("#pragma once\n\n#include <wakedb/generated.h>\n");
    in_schema_namespace([&] {
      for (const EnumDef& enumeration : data_.enums) write_enum(enumeration);
      for (const ObjectDef* object : structs_) write_aggregate(*object);
      for (const ObjectDef* object : records_) {
        line("struct {};\nclass {};\n", types_.name(*object), types_.companion(*object));
      }
      for (const FieldDef* choice : types_.unions()) write_variants(*choice);
      for (const ObjectDef* object : records_) write_aggregate(*object);
    });
    line("namespace wakedb::generated {{\n");
    for (const ObjectDef* object : structs_) write_struct_layout(*object);
    for (const ObjectDef* object : records_) {
      line("template <>\nstruct TableWriter<{}> {{", type_of(*object));
      line("  static Offset write(Builder& builder, const {}& record);\n}};\n", type_of(*object));
    }
    for (const ObjectDef* object : records_) write_table_writer(*object);
    line("}}  // namespace wakedb::generated\n");
    in_schema_namespace([&] {
      for (const ObjectDef* object : records_) write_view(*object);
      for (const ObjectDef* object : records_) write_view_members(*object);
      write_schema_function();
      for (const TableDef& table : data_.tables) write_table(table);
      for (const MessageDef& message : data_.messages) {
        line("inline constexpr ::wakedb::MessageType {}{{\"{}\"}};", types_.name(message),
             message.name);
      }
    });
    return std::move(out_);
  }

 private:
  template <typename... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    out_ += fmt::format(format, std::forward<Arguments>(arguments)...) + '\n';
  }

  std::string type_of(const ObjectDef& object) const {
    return types_.qualified(types_.name(object));
  }

  // The inline namespace keeps apart two schemas of one namespace that meet only at link time.
  void in_schema_namespace(const auto& write_body) {
    const std::string& outer = types_.name_space();
    if (!outer.empty()) line("namespace {} {{", outer);
    line("inline namespace schema_{:x} {{\n", fingerprint(loading::encode_definitions(data_)));
    write_body();
    line("}}  // inline namespace");
    if (!outer.empty()) line("}}  // namespace {}", outer);
    line("");
  }

  void write_enum(const EnumDef& enumeration) {
    const std::string& name = types_.name(enumeration);
    line("enum class {} : {} {{", name, scalar_type(enumeration.kind));
    for (const EnumDef::Member& member : enumeration.members) {
      line("  {} = {},", types_.name(member),
           integer_literal(enumeration.kind, static_cast<std::uint64_t>(member.value)));
    }
    line("}};\n");
    const std::string type = types_.qualified(name);
    line("inline std::string to_string({} value) {{", type);
    if (enumeration.bit_flags) {
      line("  return ::wakedb::generated::flags_to_string(static_cast<std::uint64_t>(value), {{");
      for (const EnumDef::Member& member : enumeration.members) {
        line("      {{{}U, \"{}\"}},", static_cast<std::uint64_t>(member.value), member.name);
      }
      line("  }});\n}}\n");
      write_flag_operators(type, scalar_type(enumeration.kind));
      return;
    }
    for (const EnumDef::Member& member : enumeration.members) {
      line("  if (value == {}::{}) return \"{}\";", type, types_.name(member), member.name);
    }
    line("  return std::to_string(static_cast<{}>(value));\n}}\n", scalar_type(enumeration.kind));
  }

  void write_flag_operators(const std::string& type, const std::string& number) {
    for (const char sign : {'|', '&', '^'}) {
      line("constexpr {0} operator{1}({0} left, {0} right) {{", type, sign);
      line("  return static_cast<{0}>(static_cast<{1}>(left) {2} static_cast<{1}>(right));\n}}",
           type, number, sign);
      line("constexpr {0}& operator{1}=({0}& left, {0} right) {{ return left = left {1} right; }}",
           type, sign);
    }
    line("constexpr {0} operator~({0} flags) {{", type);
    line("  return static_cast<{}>(~static_cast<{}>(flags));\n}}", type, number);
    line("constexpr bool has_flags({0} value, {0} flags) {{ return (value & flags) == flags; }}\n",
         type);
  }

  bool is_key(const FieldDef& field) const {
    return std::ranges::any_of(data_.tables, [&](const TableDef& table) {
      return std::ranges::any_of(table.primary_key,
                                 [&](const FieldPath& path) { return &path.leaf() == &field; });
    });
  }

  void write_variants(const FieldDef& choice) {
    std::string members;
    std::string views;
    for (const FieldDef& member : choice.members) {
      members += ", " + types_.member_type(choice, member);
      views += ", " + types_.view_type(member);
    }
    line("using {} = std::variant<std::monostate{}>;", types_.variant_name(choice), members);
    line("using {} = std::variant<std::monostate{}>;\n", types_.variant_view_name(choice), views);
  }

  void write_aggregate(const ObjectDef& object) {
    line("struct {} {{", types_.name(object));
    for (const FieldDef* field : aggregate_fields(object)) {
      line("  {} {} = {};", types_.record_type(object, *field, is_key(*field)), types_.name(*field),
           is_never_absent(*field) ? types_.default_value(*field) : "{}");
    }
    if (may_be_redacted(object)) {
      line("  ::wakedb::generated::Redacted wakedb_redacted = {{}};");
    }
    line("\n  bool operator==(const {}&) const = default;\n}};\n", type_of(object));
  }

  void write_struct_layout(const ObjectDef& object) {
    line("template <>\nstruct StructLayout<{}> {{", type_of(object));
    line("  static constexpr std::size_t size = {};", object.struct_bytes);
    line("  static constexpr std::size_t alignment = {};", object.struct_alignment);
    line("  static {} load(const char* at) {{\n    return {{", type_of(object));
    for (const FieldDef& field : object.fields) {
      line("        generated::load<{}>(at + {}),", types_.view_type(field), field.offset);
    }
    line("    }};\n  }}\n  static void store(char* at, const {}& value) {{", type_of(object));
    for (const FieldDef& field : object.fields) {
      line("    generated::store(at + {}, value.{});", field.offset, types_.name(field));
    }
    line("  }}\n}};\n");
  }

  void write_table_writer(const ObjectDef& object) {
    line("inline Offset TableWriter<{}>::write(", type_of(object));
    line("    Builder& builder, [[maybe_unused]] const {}& record) {{", type_of(object));
    std::vector<const FieldDef*> fields = live_fields(object);
    for (const FieldDef* field : fields) {
      if (lies_in_table(*field)) continue;
      const std::string value = field->default_text
                                    ? fmt::format("write_unless_default(record.{}, {})",
                                                  types_.name(*field), types_.default_value(*field))
                                    : fmt::format("write(record.{})", types_.name(*field));
      line("  const Offset offset_{} = builder.{};", field->id, value);
    }
    line("  builder.start_table();");
    // The widest go first, which leaves the least padding.
    std::ranges::sort(fields, std::greater{}, [](const FieldDef* field) {
      return std::pair(detail::slot_alignment(*field), field->id);
    });
    for (const FieldDef* field : fields) {
      if (const FieldDef* choice = field->union_field) {
        line("  static constexpr std::uint8_t types_{}[] = {{0{}}};", field->id,
             member_numbers(*choice));
        line("  builder.add_type({0}, offset_{1}, types_{0}[record.{2}.index()]);", field->id,
             choice->id, types_.name(*choice));
      } else if (has_default(*field)) {
        line("  builder.add_unless_default({}, record.{}, {:#x}U);", field->id, types_.name(*field),
             field->default_bits);
      } else if (lies_in_table(*field)) {
        line("  builder.add({}, record.{});", field->id, types_.name(*field));
      } else {
        line("  builder.add({0}, offset_{0});", field->id);
      }
    }
    line("  return builder.end_table();\n}}\n");
  }

  // A copied field may have to be converted, so it cannot be viewed in place.
  std::string accessor_type(const FieldDef& field) const {
    const std::string type = field.copied_from ? types_.value_type(field) : types_.view_type(field);
    const bool always_there =
        has_default(field) || is_sequence(field) || field.kind == Kind::choice;
    return always_there ? type : "std::optional<" + type + ">";
  }

  static std::string presence_of(const FieldDef& field) {
    const std::string own = fmt::format("::wakedb::generated::find_field(position_, {})", field.id);
    return field.copied_from ? own + " || " + presence_of(*field.copied_from) : own;
  }

  void write_view(const ObjectDef& object) {
    const std::string& name = types_.companion(object);
    line("class {} {{\n public:", name);
    line("  explicit {}(::wakedb::generated::Position table) : position_(table) {{}}", name);
    line("  static {} of(std::string_view row, bool redacted = false) {{", name);
    line("    return ::wakedb::generated::load<{}>(row.data(), redacted);\n  }}\n",
         types_.qualified(name));
    for (const FieldDef* field : live_fields(object)) {
      line("  {} {}() const;", accessor_type(*field), types_.name(*field));
      if (is_never_absent(*field)) continue;
      line("  bool {}() const {{ return {}; }}", types_.companion(*field), presence_of(*field));
    }
    line("\n  /// A copy that needs no snapshot, transaction or batch.");
    line("  {} to_value() const;\n", type_of(object));
    line(" private:\n  [[maybe_unused]] ::wakedb::generated::Position position_;\n}};\n");
  }

  void write_accessor_body(const FieldDef& field) {
    const std::string type = types_.view_type(field);
    const std::string fallback = is_never_absent(field) ? types_.default_value(field) : "{}";
    if (field.copied_from != nullptr) {
      for (const FieldDef* holder = &field; holder != nullptr; holder = holder->copied_from) {
        line("  if (const auto held = ::wakedb::generated::optional_field<{}>(position_, {})) {{",
             types_.view_type(*holder), holder->id);
        line("    return ::wakedb::generated::converted<{}>(*held);\n  }}",
             types_.value_type(field));
      }
      line("  return {};", fallback);
    } else if (field.kind == Kind::choice) {
      line("  return ::wakedb::generated::union_field<{}{}>(position_, {});", type,
           member_numbers(field), field.id);
    } else if (has_default(field) || is_sequence(field)) {
      line("  return ::wakedb::generated::field_or<{}>(position_, {}, {});", type, field.id,
           type == "std::string_view" && !field.default_text ? "\"\"" : fallback);
    } else {
      line("  return ::wakedb::generated::optional_field<{}>(position_, {});", type, field.id);
    }
  }

  void write_view_members(const ObjectDef& object) {
    const std::string& name = types_.companion(object);
    for (const FieldDef* field : live_fields(object)) {
      line("inline {} {}::{}() const {{", accessor_type(*field), name, types_.name(*field));
      write_accessor_body(*field);
      line("}}");
    }
    line("inline {0} {1}::to_value() const {{\n  {0} value;", type_of(object), name);
    for (const FieldDef* field : aggregate_fields(object)) {
      if (field->copied_from != nullptr) {
        line("  if ({0}) value.{1} = this->{1}();", presence_of(*field), types_.name(*field));
      } else if (field->kind == Kind::choice) {
        line("  ::wakedb::generated::copy_union(this->{0}(), value.{0});", types_.name(*field));
      } else {
        line("  ::wakedb::generated::copy_field<{}>(position_, {}, value.{});",
             types_.view_type(*field), field->id, types_.name(*field));
      }
    }
    if (may_be_redacted(object)) line("  value.wakedb_redacted = {{position_.redacted}};");
    line("  return value;\n}}\n");
  }

  void write_schema_function() {
    line("/// Any thread may call it. The schema is never destroyed.");
    line("inline const ::wakedb::Schema& schema() {{");
    line("  static constexpr char bytes[] =\n      {};",
         string_literal(detail::serialize_schema(schema_), /*width=*/88));
    line("  static const auto* loaded =");
    line("      new auto(::wakedb::detail::deserialize_schema({{bytes, sizeof bytes - 1}}));");
    line("  return *loaded;\n}}\n");
  }

  std::string key_type(const std::vector<FieldPath>& paths) const {
    std::string parts;
    for (const FieldPath& path : paths) {
      parts += (parts.empty() ? "" : ", ") + types_.element_view_type(path.leaf());
    }
    return "std::tuple<" + parts + ">";
  }

  void write_table(const TableDef& table) {
    const std::string& type = types_.companion(table);
    line("struct {} {{", type);
    line("  using Record = {};", type_of(*table.object));
    line("  using View = {};", types_.qualified(types_.companion(*table.object)));
    line("  using Key = {};\n", key_type(table.primary_key));
    line("  static const ::wakedb::TableDef& table_definition() {{");
    line("    static const ::wakedb::TableDef* table = &{}().tables()[{}];",
         types_.qualified("schema"), table.ordinal);
    line("    return *table;\n  }}");
    line(
        "  static std::string_view encode_record(const Record& record, bool* redacted = nullptr) "
        "{{");
    line("    ::wakedb::generated::Builder builder(\"{}\");", table.name);
    line("    const ::wakedb::generated::Offset root = builder.write(record);");
    line("    if (redacted != nullptr) *redacted = builder.redacted();");
    line("    return builder.finish(root);\n  }}");
    for (const IndexDef& index : table.indexes) {
      line("  static constexpr ::wakedb::generated::Index<{}, View, {}, {}> {}{{}};",
           types_.qualified(type), key_type(index.fields), index.ordinal, types_.name(index));
    }
    line("}};\ninline constexpr {} {}{{}};\n", type, types_.name(table));
  }

  const Schema& schema_;
  const SchemaData& data_;
  CppTypes types_;
  std::vector<const ObjectDef*> structs_;
  std::vector<const ObjectDef*> records_;
  std::string out_;
};

}  // namespace

std::string header_text(const Schema& schema) { return HeaderWriter(schema).write(); }

}  // namespace wakedb::generator
