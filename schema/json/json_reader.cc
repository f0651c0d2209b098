#include <fmt/format.h>
#include <simdjson.h>
#include <wakedb/json.h>
#include <wakedb/limits.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "json/given_fields.h"
#include "row/base64.h"
#include "row/json_text.h"
#include "row/refusal.h"
#include "row/row_builder.h"
#include "row/row_layout.h"
#include "row/scalar.h"
#include "row/utf8.h"

namespace wakedb {
namespace {

using namespace detail;
namespace ondemand = simdjson::ondemand;
using Type = ondemand::json_type;

// A parser holds on to several times the size of its largest input. Each thread keeps one for
// inputs up to this size, and a larger input gets a parser that goes when it has been read.
constexpr std::size_t kept_input_bytes = std::size_t{1} << 20;

struct Workspace {
  ondemand::parser parser;
  std::string input;
  std::string text;
};

// The stored table or struct from which an object takes the fields that it does not name.
struct PatchBase {
  const char* slot = nullptr;  // Null if there is none.
  std::span<const NestedPatch> nested = {};

  // The base of the object that is given for `field`, or for one of its elements.
  PatchBase inside(const ObjectDef& object, const FieldDef& field, std::size_t element) const {
    const auto mark = std::ranges::lower_bound(
        nested, std::pair(field.id, element), {},
        [](const NestedPatch& patch) { return std::pair(patch.field->id, patch.element); });
    if (mark == nested.end() || mark->field->id != field.id || mark->element != element) return {};
    const ObjectView view(object, slot);
    const char* stored = view.slot(field);
    // A union's new member takes nothing from its old one.
    if (stored == nullptr || view.form_of(object.fields[field.id]) != &field) return {};
    if (!field.vector) return {stored, mark->inner};
    const VectorView elements(field, stored);
    if (mark->stored_element >= elements.size()) return {};
    return {elements.slot(mark->stored_element), mark->inner};
  }
};

// Reads one document into one row. simdjson finds the structure and unescapes strings. Numbers are
// read from their text, which alone is exact.
class Reader {
 public:
  Reader(const TableDef& table, std::string_view json) : table_(table), builder_(table) {
    if (json.size() > limits::input_line_bytes) {
      refuse_size(table, root_, "the JSON text", limits::input_line_bytes);
    }
    thread_local Workspace kept;
    work_ = json.size() <= kept_input_bytes ? &kept : &own_.emplace();
    work_->input.assign(json);
    simdjson::error_code error = start();
    if (error == simdjson::UTF8_ERROR) {
      spoil_bad_utf8(json);
      error = start();
    }
    check(error, root_);
  }

  RowBuffer read_row(PatchBase base) {
    if (get(document_.type(), root_) != Type::object) refuse(table_, root_, "expected an object");
    read_table(*table_.object, get(document_.get_object(), root_), root_, 1, base);
    return finish();
  }

  RowBuffer read_key() {
    if (get(document_.type(), root_) != Type::array) {
      refuse(table_, root_, "expected an array of the primary key's parts");
    }
    const RowBuilder::Mark start = builder_.mark();
    std::size_t parts = 0;
    for (auto element : get(document_.get_array(), root_)) {
      ondemand::value value = get(element, root_);
      if (parts++ >= table_.primary_key.size()) continue;
      const FieldPath& part = table_.primary_key[parts - 1];
      const Place place{&root_, &part.leaf()};
      if (is_null(value, place)) refuse_missing_key(table_, part);
      read_value(value, place, 1, {});
      builder_.set_field(part.leaf());
    }
    if (parts != table_.primary_key.size()) refuse_key_parts(table_, parts);
    builder_.end_table(start);
    return finish();
  }

 private:
  simdjson::error_code start() {
    std::string& input = work_->input;
    const std::size_t size = input.size();
    input.append(simdjson::SIMDJSON_PADDING, '\0');
    return work_->parser.iterate(input.data(), size, input.size()).get(document_);
  }

  // simdjson refuses bad UTF-8 without saying where. With a bad escape in place of each bad byte,
  // the walk fails at the field.
  void spoil_bad_utf8(std::string_view json) {
    bad_utf8_ = true;
    work_->input.clear();
    while (!json.empty()) {
      const std::size_t length = utf8_character_bytes(json);
      work_->input += length != 0 ? json.substr(0, length) : "\\?";
      json.remove_prefix(std::max<std::size_t>(length, 1));
    }
  }

  RowBuffer finish() {
    if (bad_utf8_) check(simdjson::UTF8_ERROR, root_);
    if (document_.current_location().error() != simdjson::OUT_OF_BOUNDS) {
      refuse(table_, root_, "invalid JSON: there is trailing content after the value");
    }
    return builder_.finish();
  }

  void check(simdjson::error_code error, const Place& place) const {
    if (error == simdjson::SUCCESS) return;
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    refuse(table_, place, fmt::format("invalid JSON: {}", explain(error)));
  }

  std::string_view explain(simdjson::error_code error) const {
    if (bad_utf8_) return "the text is not valid UTF-8";
    switch (error) {
      case simdjson::EMPTY:
        return "the text is empty";
      case simdjson::STRING_ERROR:
        return "a string has a bad escape";
      case simdjson::UNCLOSED_STRING:
        return "a string is not closed";
      case simdjson::UNESCAPED_CHARS:
        return "a string holds a control character that is not escaped";
      case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
        return "an object or array is not closed, or there is trailing content";
      default:
        return "a value, comma, colon or bracket is missing or out of place";
    }
  }

  template <typename T>
  T get(simdjson::simdjson_result<T> result, const Place& place) const {
    check(result.error(), place);
    return std::move(result).value_unsafe();
  }

  // The text of a string, number, true, false or null, which simdjson has not checked.
  static std::string_view token_of(ondemand::value& value) {
    const std::string_view token = value.raw_json_token();
    return token.substr(0, token.find_last_not_of(" \t\r\n") + 1);
  }

  // For a bare NaN or Infinity, as Python writes them, simdjson would blame the punctuation.
  Type type_of(ondemand::value& value, const Place& place) const {
    if (value.type().error() != simdjson::SUCCESS) {
      const std::string_view token = token_of(value);
      if (token == "NaN" || token == "Infinity") require_json(table_, place, token);
    }
    return get(value.type(), place);
  }

  bool is_null(ondemand::value& value, const Place& place) const {
    return type_of(value, place) == Type::null && token_of(value) == "null";
  }

  // The value of each union's type field, by the union's id. A union may come before its type, so
  // this looks ahead. One that is not given is that of `base`.
  std::vector<std::uint64_t> read_union_types(const ObjectDef& object, ondemand::object& members,
                                              const Place& place, PatchBase base) {
    std::vector<std::uint64_t> types;
    for (const FieldDef& field : object.fields) {
      if (field.kind != Kind::choice) continue;
      types.resize(object.fields.size());
      const FieldDef& type = *field.type_field;
      if (base.slot)
        types[field.id] = bits_or_default(type, ObjectView(object, base.slot).slot(type));
      for (auto result : members) {
        ondemand::field member = get(std::move(result), place);
        if (!member.key().is_equal(type.name)) continue;
        std::string_view text = token_of(member.value());
        if (text.starts_with('"')) text = text.substr(1, text.size() - 2);
        types[field.id] = text == "null" ? 0 : scalar_in(text, {&place, &type});
      }
      check(members.reset().error(), place);
    }
    return types;
  }

  const FieldDef& chosen_member(std::uint64_t number, const Place& place) const {
    if (const FieldDef* member = member_of(*place.field, number)) return *member;
    refuse(table_, place,
           fmt::format("a union needs the name of its member beside it, in \"{}\"",
                       place.field->type_field->name));
  }

  // Returns what was given for each field, by id.
  std::vector<Given> read_members(const ObjectDef& object, ondemand::object members,
                                  const Place& place, std::size_t depth, PatchBase base,
                                  std::span<const std::uint64_t> union_types = {}) {
    std::vector<Given> given(object.fields.size());
    std::size_t next = 0;
    for (auto result : members) {
      ondemand::field member = get(std::move(result), place);
      const ondemand::raw_json_string raw_name = member.key();
      const FieldDef& field =
          field_named(table_, object, get(member.unescaped_key(), place), next, place);
      next = std::size_t{field.id} + 1;
      const Place here{&place, &field};
      if (given[field.id] != Given::nothing) refuse(table_, here, "the member is repeated");
      // read_union_types() would have missed it.
      if (field.union_field != nullptr && !raw_name.is_equal(field.name)) {
        refuse(table_, here, "write this name without escapes");
      }
      ondemand::value value = member.value();
      given[field.id] = is_null(value, here) ? Given::null : Given::value;
      if (given[field.id] == Given::null) continue;
      if (field.vector) {
        read_vector(value, here, depth, object, base);
      } else {
        const FieldDef& form =
            field.kind == Kind::choice ? chosen_member(union_types[field.id], here) : field;
        read_value(value, {&place, &form}, depth, base.inside(object, form, 0));
      }
      if (object.is_struct) {
        builder_.set_member(object, field);
      } else {
        builder_.set_field(field);
      }
    }
    return given;
  }

  void read_table(const ObjectDef& object, ondemand::object members, const Place& place,
                  std::size_t depth, PatchBase base) {
    if (depth > limits::nesting_depth) refuse_depth(table_, place);
    const RowBuilder::Mark start = builder_.mark();
    const std::vector<std::uint64_t> union_types = read_union_types(object, members, place, base);
    std::vector<Given> given = read_members(object, members, place, depth, base, union_types);
    std::optional<ObjectView> stored;
    if (base.slot != nullptr) stored.emplace(object, base.slot);
    settle_linked_fields({table_, place, given}, object, union_types, stored);
    const auto is_missing = [&](const FieldDef& field) {
      return given[field.id] == Given::null ||
             (given[field.id] == Given::nothing && base.slot == nullptr);
    };
    if (depth == 1) {
      for (const FieldPath& part : table_.primary_key) {
        if (is_missing(part.leaf())) refuse_missing_key(table_, part);
      }
    }
    for (const FieldDef& field : object.fields) {
      if (field.required && is_missing(field)) {
        refuse_missing_required(table_, {&place, &field});
      }
      if (stored && given[field.id] == Given::nothing) {
        builder_.copy_field(*stored, field, Hide::nothing);
      }
    }
    builder_.end_table(start);
  }

  void read_struct(const ObjectDef& object, ondemand::object members, const Place& place,
                   std::size_t depth, PatchBase base) {
    builder_.push_struct(object);
    const std::vector<Given> given = read_members(object, members, place, depth, base);
    if (base.slot == nullptr) return;
    for (const FieldDef& member : object.fields) {
      if (given[member.id] != Given::nothing) continue;
      builder_.copy_member(object, member, ObjectView(object, base.slot).slot(member));
    }
  }

  // `base` is that of `owner`, the table that has the vector.
  void read_vector(ondemand::value& value, const Place& place, std::size_t depth,
                   const ObjectDef& owner, PatchBase base) {
    if (get(value.type(), place) != Type::array) refuse(table_, place, "expected an array");
    const RowBuilder::Mark start = builder_.mark();
    std::size_t index = 0;
    for (auto result : get(value.get_array(), place)) {
      const Place here{place.parent, place.field, index};
      ondemand::value element = get(result, here);
      read_value(element, here, depth, base.inside(owner, *place.field, index++));
    }
    const std::size_t length = place.field->array_length;
    if (length == 0) return builder_.end_vector(*place.field, start);
    if (index != length) {
      refuse(table_, place, fmt::format("expected {} elements, not {}", length, index));
    }
  }

  void read_value(ondemand::value& value, const Place& place, std::size_t depth, PatchBase base) {
    const FieldDef& field = *place.field;
    const Type type = type_of(value, place);
    if (field.json) {
      read_json(value, type, place);
    } else if (type == Type::object && field.kind == Kind::table) {
      read_table(*field.object, get(value.get_object(), place), place, depth + 1, base);
    } else if (type == Type::object && field.kind == Kind::structure) {
      read_struct(*field.object, get(value.get_object(), place), place, depth, base);
    } else if (type == Type::string && is_text(field.kind)) {
      read_text(get(value.get_string(), place), place);
    } else if (type == Type::string && is_scalar(field.kind)) {
      read_scalar(get(value.get_string(), place), place);
    } else if ((type == Type::number || type == Type::boolean) && is_scalar(field.kind)) {
      const std::string_view token = token_of(value);
      require_json(table_, place, token);
      read_scalar(token, place);
    } else {
      refuse(table_, place, expected_value(field));
    }
  }

  std::uint64_t scalar_in(std::string_view text, const Place& place) const {
    const FieldDef& field = *place.field;
    const std::optional<std::uint64_t> bits = parse_scalar(field, text);
    if (bits) return *bits;
    refuse(table_, place, place.secret() ? expected_value(field) : expected_value(field, text));
  }

  void read_scalar(std::string_view text, const Place& place) {
    builder_.push_scalar(place.field->kind, scalar_in(text, place));
  }

  void read_text(std::string_view text, const Place& place) {
    if (place.field->kind == Kind::bytes) {
      if (!decode_base64(text, work_->text)) refuse(table_, place, "the text is not valid base64");
      text = work_->text;
    }
    builder_.push_text(place.field->kind, text);
  }

  void read_json(ondemand::value& value, Type type, const Place& place) {
    std::string_view raw;
    if (type == Type::object) {
      raw = get(get(value.get_object(), place).raw_json(), place);
    } else if (type == Type::array) {
      raw = get(get(value.get_array(), place).raw_json(), place);
    } else {
      raw = token_of(value);
      // A string that is merely skipped is taken for a member's name if a colon follows it.
      if (type == Type::string) check(value.get_raw_json_string().error(), place);
    }
    require_json(table_, place, raw);
    work_->text.clear();
    append_minified_json(work_->text, raw);
    builder_.push_text(Kind::string, work_->text);
  }

  const TableDef& table_;
  const Place root_;
  RowBuilder builder_;
  std::optional<Workspace> own_;
  Workspace* work_ = nullptr;
  ondemand::document document_;
  bool bad_utf8_ = false;
};

}  // namespace

RowBuffer row_from_json(const TableDef& table, std::string_view object) {
  return Reader(table, object).read_row({});
}

RowBuffer key_from_json(const TableDef& table, std::string_view array) {
  return Reader(table, array).read_key();
}

RowBuffer patch_from_json(const Row& row, std::string_view object) {
  return detail::patch_nested_from_json(row, object, {});
}

RowBuffer detail::patch_nested_from_json(const Row& row, std::string_view object,
                                         std::span<const NestedPatch> nested) {
  RowBuffer patched = Reader(*row.table, object).read_row({row.bytes.data(), nested});
  for (const FieldPath& part : row.table->primary_key) {
    if (read_field(row, part).variant() != read_field(patched.row(), part).variant()) {
      refuse(*row.table, part, "a patch may not change the primary key");
    }
  }
  return patched;
}

}  // namespace wakedb
