#include "row_edit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <wakedb/json.h>
#include <wakedb/limits.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "refuse.h"
#include "row_size.h"

namespace wakedb::cli {
namespace {

using program::JsonMember;
using JsonMembers = std::vector<JsonMember>;
using FieldSet = std::set<const FieldDef*>;

// Empty if there is no such member.
std::string_view value_of(const JsonMembers& members, const FieldDef& field) {
  const auto found = std::ranges::find(members, field.name, &JsonMember::name);
  return found != members.end() ? found->value : std::string_view();
}

JsonMembers members_if_any(std::string_view object) {
  return object.empty() ? JsonMembers() : program::json_members(object);
}

void append_member(std::string& members, std::string_view name, std::string_view value) {
  if (!members.empty()) members += ',';
  append_json_string(members, name);
  members.append(":").append(value);
}

bool goes_inside(const JsonMember& member) {
  return member.name.find('.') != std::string::npos || member.value.starts_with('{');
}

// Adds the secret fields that an object of this type, or an array of them, mentions at any depth.
void collect_secrets(const ObjectDef& type, std::string_view value, FieldSet& secrets) {
  if (value.starts_with('[')) {
    program::for_each_json_element(
        value, [&](std::string_view element) { collect_secrets(type, element, secrets); });
  }
  if (!type.holds_secret || !value.starts_with('{')) return;
  const JsonMembers members = program::json_members(value);
  for (const FieldDef& field : type.fields) {
    const std::string_view part = value_of(members, field);
    if (field.secret && !part.empty()) secrets.insert(&field);
    if (!field.secret && field.object != nullptr) collect_secrets(*field.object, part, secrets);
  }
}

// For reading an element of a vector as if it were a row.
TableDef table_of(const ObjectDef& type) {
  TableDef table;
  table.object = &type;
  return table;
}

// An element as a plain read would print it. Empty if it is not valid.
std::string visible_form(const ObjectDef& type, std::string_view element) {
  const TableDef keyless = table_of(type);
  try {
    const RowBuffer row = row_from_json(keyless, element);
    return to_json(row.row(), Hide::secrets);
  } catch (const Error&) {
    return {};
  }
}

// Its JSON cannot tell, since a secret number is printed even if it was never set.
bool has_secret(const ObjectDef& type, std::string_view stored_element) {
  const TableDef keyless = table_of(type);
  const RowBuffer row = row_from_json(keyless, stored_element);
  return needs_redaction(row.row(), Hide::secrets);
}

// A stored value as JSON, with its secrets and without. Both are empty if it is absent.
struct StoredJson {
  std::string_view whole;
  std::string_view visible;

  bool hides_some() const { return whole != visible; }
};

// What an edit says about one field: a value, or the rest of each path that leads into it.
struct Mention {
  std::string_view value;
  JsonMembers paths;
};

// Writes the JSON that an edit and a stored row make together. What is wrong with a name or a value
// is passed on, for the library to refuse in its own words.
class Merger {
 public:
  Merger(const TableDef& table, Keep keep) : table_(table), keep_(keep) {}

  // A patch for the row. It leaves out the fields that stay, so that they are copied exactly.
  std::string row(const JsonMembers& given, StoredJson stored) {
    return object(*table_.object, given, stored, keep_ != Keep::secrets);
  }

 private:
  std::string object(const ObjectDef& type, const JsonMembers& given, StoredJson stored,
                     bool keeps_others) {
    if (path_.size() >= limits::nesting_depth && !type.is_struct) {
      throw Error(ErrorCode::limit_exceeded,
                  fmt::format("nesting is over the limit of {} deep", limits::nesting_depth));
    }
    std::string members;
    const std::vector<Mention> mentions = sort_by_field(type, given, members);
    const JsonMembers whole = members_if_any(stored.whole);
    const JsonMembers visible = members_if_any(stored.visible);
    const bool is_patch = path_.empty();
    for (const FieldDef& field : type.fields) {
      const Mention& mention = mentions[field.id];
      const StoredJson old{value_of(whole, field), value_of(visible, field)};
      if (mention.value.empty() && mention.paths.empty() && (keeps_others || field.secret)) {
        if (!is_patch && !old.whole.empty()) append_member(members, field.name, old.whole);
        continue;
      }
      path_.push_back(&field);
      const std::string value = field_value(field, mention, old, keeps_others);
      path_.pop_back();
      if (is_patch || value != "null") append_member(members, field.name, value);
    }
    return '{' + members + '}';
  }

  std::string field_value(const FieldDef& field, const Mention& mention, StoredJson old,
                          bool keeps_others) {
    if (!mention.paths.empty()) {
      // Empty cells for every part of a table stand for no table, not for one of defaults.
      const std::string inner =
          object(*field.object, mention.paths, old, keeps_others || field.secret);
      return inner == "{}" && !field.required ? "null" : inner;
    }
    if (field.object != nullptr && !field.vector && mention.value.starts_with('{')) {
      return object(*field.object, program::json_members(mention.value), old,
                    keep_ == Keep::nested_fields && keeps_others);
    }
    if (field.vector && mention.value.starts_with('[') && !old.visible.empty() &&
        old.hides_some()) {
      return vector(*field.object, program::json_elements(mention.value), old);
    }
    return std::string(mention.value.empty() ? "null" : mention.value);
  }

  std::string vector(const ObjectDef& type, const std::vector<std::string_view>& given,
                     StoredJson stored) {
    struct Lookalikes {
      std::vector<std::size_t> given;
      std::vector<std::string_view> stored;
    };
    std::map<std::string, Lookalikes> groups;
    const std::vector<std::string_view> whole = program::json_elements(stored.whole);
    const std::vector<std::string_view> visible = program::json_elements(stored.visible);
    for (std::size_t at = 0; at < whole.size(); ++at) {
      groups[std::string(visible[at])].stored.push_back(whole[at]);
    }
    for (std::size_t at = 0; at < given.size(); ++at) {
      groups[visible_form(type, given[at])].given.push_back(at);
    }

    std::vector<std::string> elements(given.begin(), given.end());
    std::vector<std::size_t> added;
    FieldSet removed_secrets;
    for (const auto& [form, group] : groups) {
      if (group.given.size() != group.stored.size()) {
        if (!form.empty()) added.insert(added.end(), group.given.begin(), group.given.end());
        for (const std::string_view element : group.stored) {
          if (has_secret(type, element)) collect_secrets(type, element, removed_secrets);
        }
        continue;
      }
      for (std::size_t at = 0; at < group.given.size(); ++at) {
        elements[group.given[at]] =
            object(type, program::json_members(given[group.given[at]]), {group.stored[at], form},
                   /*keeps_others=*/false);
      }
    }
    for (const std::size_t at : added) check_gives(removed_secrets, type, given[at], at);
    return fmt::format("[{}]", fmt::join(elements, ","));
  }

  void check_gives(const FieldSet& secrets, const ObjectDef& type, std::string_view element,
                   std::size_t index) const {
    FieldSet given;
    collect_secrets(type, element, given);
    for (const FieldDef* secret : secrets) {
      if (given.contains(secret)) continue;
      refuse_here(fmt::format(
          R"(element {} is new or changed, so there is no telling which stored "{}" it should )"
          "keep; give that secret, as --reveal shows it or as null",
          index, secret->name));
    }
  }

  // By field id. Members that name no field are appended to `unknown`.
  std::vector<Mention> sort_by_field(const ObjectDef& type, const JsonMembers& given,
                                     std::string& unknown) {
    std::vector<Mention> mentions(type.fields.size());
    for (const JsonMember& member : given) {
      const std::size_t dot = member.name.find('.');
      const bool is_path = dot != std::string::npos;
      const auto field = std::ranges::find(
          type.fields, std::string_view(member.name).substr(0, dot), &FieldDef::name);
      if (field == type.fields.end()) {
        append_member(unknown, member.name, member.value);
        continue;
      }
      Mention& mention = mentions[field->id];
      path_.push_back(&*field);
      if (!mention.value.empty() || (!is_path && !mention.paths.empty())) {
        refuse_here("the member is repeated");
      }
      if (is_path && (field->object == nullptr || field->vector)) {
        refuse_here("a dotted path can go only into a single table or struct");
      }
      path_.pop_back();
      if (is_path) {
        mention.paths.push_back({member.name.substr(dot + 1), member.value});
      } else {
        mention.value = member.value;
      }
    }
    return mentions;
  }

  [[noreturn]] void refuse_here(std::string_view problem) const {
    std::string path;
    for (const FieldDef* step : path_) path.append(path.empty() ? "" : ".").append(step->name);
    refuse(fmt::format(R"(table "{}", field "{}": {})", table_.name, path, problem));
  }

  const TableDef& table_;
  Keep keep_;
  std::vector<const FieldDef*> path_;
};

}  // namespace

RowEdit::RowEdit(const TableDef& table, std::string_view object) : table_(table), object_(object) {
  check_row_size(table, object);
  members_ = program::json_members(object);
}

std::optional<Row> RowEdit::find_stored(const Reader& reader) const {
  std::string parts = "[";
  for (const FieldPath& part : table_.primary_key) {
    const std::string_view value = value_of(members_, part.leaf());
    if (value.empty()) return std::nullopt;
    parts.append(value).append(",");
  }
  parts.back() = ']';
  const RowBuffer key = key_from_json(table_, parts);
  return reader.get(table_, key.row());
}

RowBuffer RowEdit::new_row() const {
  if (std::ranges::none_of(members_, goes_inside)) return row_from_json(table_, object_);
  return row_from_json(table_, Merger(table_, Keep::other_fields).row(members_, {}));
}

RowBuffer RowEdit::applied_to(const Row& stored, Keep keep) const {
  if (!needs_redaction(stored, Hide::secrets)) {
    if (keep == Keep::secrets) return new_row();
    if (std::ranges::none_of(members_, goes_inside)) return patch_from_json(stored, object_);
  }
  return patch_from_json(
      stored, Merger(*stored.table, keep)
                  .row(members_, {to_json(stored, Hide::nothing), to_json(stored, Hide::secrets)}));
}

}  // namespace wakedb::cli
