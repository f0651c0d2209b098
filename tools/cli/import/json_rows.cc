#include "import/json_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "import/cell_value.h"
#include "program/json_parts.h"
#include "refuse.h"

namespace wakedb::cli {
namespace {

constexpr std::size_t most_remembered_names = 10000;

// Python writes these without quotes, though JSON has no such words.
bool is_bare_float(std::string_view value) {
  return value == "NaN" || value == "Infinity" || value == "-Infinity";
}

bool is_scalar_field(const FieldDef& field) { return field.kind < Kind::string; }

// Whether the field's values are arrays or objects, which a string can only hold as JSON text.
bool is_compound_field(const FieldDef& field) {
  return field.vector || field.kind >= Kind::structure;
}

// No key is an object or an array, so an object that holds nothing else is not a row.
void check_is_row(std::string_view object) {
  std::size_t members = 0;
  std::size_t compounds = 0;
  program::for_each_json_member(object, [&](const program::JsonMember& member) {
    ++members;
    if (member.value.starts_with('{') || member.value.starts_with('[')) ++compounds;
  });
  if (members == 0 || compounds != members) return;
  refuse(
      "this is not a row with a primary key, as every member is an object or an array; give one "
      R"(object for each row, as pandas does with to_json(orient="records"))");
}

[[noreturn]] void refuse_member(const NameScope& inside, const Error& error) {
  const std::string& path = inside.field_path;
  refuse(fmt::format("member {}: {}", path.substr(0, path.size() - 1), error.what()));
}

}  // namespace

JsonRows::JsonRows(program::TextInput& input, const TableDef& table, FileOptions options)
    : objects_(input),
      options_(std::move(options)),
      numbers_(options_.decimal_mark, /*points_may_group=*/false),
      unmet_(options_),
      row_{.field = {}, .inside = {.object = table.object}} {}

std::optional<std::string_view> JsonRows::next() {
  if (meaning_count_ > most_remembered_names) {
    row_.members.clear();
    meaning_count_ = 0;
  }
  try {
    const std::optional<std::string_view> object = objects_.next();
    if (!object) return std::nullopt;
    if (!std::exchange(has_rows_, true)) check_is_row(*object);
    json_.clear();
    json_.reserve(object->size());
    append_object(row_, *object);
    return json_;
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("line {}: {}", line(), error.what()));
  }
}

void JsonRows::check_named_members() const {
  if (has_rows_) unmet_.check("no row has the member");
}

JsonRows::Meaning& JsonRows::meaning_of(const std::string& name, Meaning& parent) {
  std::unique_ptr<Meaning>& known = parent.members[name];
  if (known) return *known;
  const NameScope& scope = parent.inside;
  unmet_.meet(scope.file_path + name);
  Meaning meaning{.field = field_for(name, scope, options_), .inside = {}};
  if (const std::optional<FieldPath>& field = meaning.field) {
    meaning.inside = {
        .object = field->leaf().object,
        .file_path = scope.file_path + name + '.',
        .field_path = scope.field_path + field->name + '.',
        .secret = scope.secret || std::ranges::any_of(field->steps, &FieldDef::secret)};
  }
  ++meaning_count_;
  known = std::make_unique<Meaning>(std::move(meaning));
  return *known;
}

bool JsonRows::stands_for_null(const FieldDef& field, std::string_view value) const {
  if (value == R"("")" && (is_scalar_field(field) || is_compound_field(field))) return true;
  if (options_.nulls.empty() || value.starts_with('{') || value.starts_with('[')) return false;
  const std::string text =
      value.starts_with('"') ? program::json_unquoted(value) : std::string(value);
  return !text.empty() && std::ranges::find(options_.nulls, text) != options_.nulls.end();
}

void JsonRows::append_object(Meaning& meaning, std::string_view object) {
  json_ += '{';
  program::for_each_json_member(object, [&](const program::JsonMember& member) {
    Meaning& inner = meaning_of(member.name, meaning);
    if (!inner.field) return;
    json_.append(json_.back() == '{' ? "\"" : ",\"").append(inner.field->name).append("\":");
    append_member(inner, member.value);
  });
  json_ += '}';
}

void JsonRows::append_member(Meaning& meaning, std::string_view value) {
  const FieldDef& field = meaning.field->leaf();
  if (stands_for_null(field, value)) {
    json_ += "null";
  } else if (field.vector && value.starts_with('[')) {
    json_ += '[';
    program::for_each_json_element(value, [&](std::string_view element) {
      if (json_.back() != '[') json_ += ',';
      append_value(meaning, element);
    });
    json_ += ']';
  } else if (is_compound_field(field) && value.starts_with('"')) {
    try {
      append_cell_json(json_, field, {program::json_unquoted(value), line(), meaning.inside.secret},
                       numbers_);
    } catch (const Error& error) {
      refuse_member(meaning.inside, error);
    }
  } else {
    append_value(meaning, value);
  }
}

// A value of the wrong sort is passed on, for the row to refuse.
void JsonRows::append_value(Meaning& meaning, std::string_view value) {
  const FieldDef& field = meaning.field->leaf();
  if (field.object != nullptr && value.starts_with('{')) return append_object(meaning, value);
  try {
    if (is_bare_float(value)) {
      if (field.kind != Kind::float32 && field.kind != Kind::float64) {
        refuse("only a float can be NaN or Infinity; if NaN means absent, say so with --null NaN");
      }
      json_.append("\"").append(value).append("\"");
    } else if (value.starts_with('"') && (is_scalar_field(field) || field.kind == Kind::bytes)) {
      append_scalar_json(json_, field,
                         {program::json_unquoted(value), line(), meaning.inside.secret}, numbers_);
    } else {
      json_ += value;
    }
  } catch (const Error& error) {
    refuse_member(meaning.inside, error);
  }
}

}  // namespace wakedb::cli
