#include "row_edit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <wakedb/json.h>
#include <wakedb/limits.h>

#include <algorithm>
#include <map>
#include <string>

#include "hidden_values.h"
#include "program/field_type.h"
#include "refuse.h"
#include "row_size.h"

namespace wakedb::cli {
namespace {

using program::JsonMember;
using JsonMembers = std::vector<JsonMember>;
using NestedPatches = std::vector<detail::NestedPatch>;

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

// The fields that whoever made the edit may not have seen.
Hide unseen_by(Keep keep) {
  return keep == Keep::hidden_fields || keep == Keep::other_fields ? Hide::for_events
                                                                   : Hide::secrets;
}

// An element as a plain read or an event would print it. Empty if it is not valid.
std::string visible_form(const ObjectDef& type, std::string_view element, Hide hide) {
  const TableDef keyless = keyless_table(type);
  try {
    const RowBuffer row = row_from_json(keyless, element);
    return to_json(row.row(), hide);
  } catch (const Error&) {
    return {};
  }
}

// What an edit says about one field: a value, or the rest of each path that leads into it.
struct Mention {
  std::string_view value;
  JsonMembers paths;
};

// The JSON of one value, and those objects within it that are patches of stored ones.
struct Merged {
  std::string json;
  NestedPatches nested = {};
  // It is an object, and no field will be left in it.
  bool is_hollow = false;
};

// Turns an edit into a patch that leaves out the fields that stay, at every depth, so that the
// library copies them exactly. Stored values come as JSON, empty if absent, and are only looked at.
// What is wrong with a name or a value is passed on, for the library to refuse in its own words.
class Merger {
 public:
  Merger(const TableDef& table, Keep keep) : table_(table), keep_(keep), unseen_(unseen_by(keep)) {}

  Merged row(const JsonMembers& given, std::string_view stored) {
    return object(*table_.object, given, stored,
                  keep_ == Keep::other_fields || keep_ == Keep::nested_fields);
  }

 private:
  bool is_unseen(const FieldDef& field) const {
    return field.secret || (field.event_omit && unseen_ == Hide::for_events);
  }

  Merged object(const ObjectDef& type, const JsonMembers& given, std::string_view stored,
                bool keeps_others) {
    if (path_.size() >= limits::nesting_depth && !type.is_struct) {
      throw Error(ErrorCode::limit_exceeded,
                  fmt::format("nesting is over the limit of {} deep", limits::nesting_depth));
    }
    std::string members;
    const std::vector<Mention> mentions = sort_by_field(type, given, members);
    const JsonMembers stored_members = members_if_any(stored);
    NestedPatches nested;
    bool is_hollow = members.empty();
    for (const FieldDef& field : type.fields) {
      const Mention& mention = mentions[field.id];
      const std::string_view old = value_of(stored_members, field);
      if (mention.value.empty() && mention.paths.empty() && (keeps_others || is_unseen(field))) {
        is_hollow = is_hollow && old.empty();
        continue;
      }
      path_.push_back(&field);
      const std::string value =
          field.kind == Kind::choice
              ? union_value(field, mentions, stored_members, keeps_others, nested)
              : field_value(field, mention, old, keeps_others, nested);
      path_.pop_back();
      is_hollow = is_hollow && value == "null";
      if (value != "null" || !old.empty()) append_member(members, field.name, value);
    }
    return {'{' + members + '}', std::move(nested), is_hollow};
  }

  // A union is edited as the table that it is to hold, and another member keeps nothing.
  std::string union_value(const FieldDef& field, const std::vector<Mention>& mentions,
                          const JsonMembers& stored, bool keeps_others, NestedPatches& nested) {
    const Mention& mention = mentions[field.id];
    const std::string_view given_type = mentions[field.type_field->id].value;
    const FieldDef* old_member = program::member_named(field, value_of(stored, *field.type_field));
    const FieldDef* member =
        given_type.empty() ? old_member : program::member_named(field, given_type);
    if (member == nullptr && !mention.paths.empty()) {
      refuse_here(fmt::format("a dotted path into a union needs its member, in {}",
                              field.type_field->name));
    }
    const std::string_view old = member == old_member ? value_of(stored, field) : "";
    return field_value(member != nullptr ? *member : field, mention, old, keeps_others, nested);
  }

  std::string field_value(const FieldDef& field, const Mention& mention, std::string_view old,
                          bool keeps_others, NestedPatches& nested) {
    Merged inner;
    if (!mention.paths.empty()) {
      inner = object(*field.object, mention.paths, old, keeps_others || is_unseen(field));
      // Empty cells for every part of a table stand for no table, not for one of defaults.
      if (inner.is_hollow && !field.required) return "null";
    } else if (field.object != nullptr && !field.vector && mention.value.starts_with('{')) {
      inner = object(*field.object, program::json_members(mention.value), old,
                     keep_ == Keep::nested_fields && keeps_others);
    } else if (mention.value.starts_with('[') && hides_part_of_elements(field, old)) {
      return vector(field, program::json_elements(mention.value), program::json_elements(old),
                    nested);
    } else {
      return std::string(mention.value.empty() ? "null" : mention.value);
    }
    if (!old.empty()) nested.push_back({.field = &field, .inner = std::move(inner.nested)});
    return std::move(inner.json);
  }

  // Whoever gives a vector that lies within a secret has seen all of it.
  bool hides_part_of_elements(const FieldDef& field, std::string_view stored) const {
    return field.vector && field.object != nullptr &&
           std::ranges::none_of(path_, &FieldDef::secret) &&
           !hidden_fields_held(*field.object, stored, unseen_).empty();
  }

  std::string vector(const FieldDef& field, const std::vector<std::string_view>& given,
                     const std::vector<std::string_view>& stored, NestedPatches& nested) {
    struct Lookalikes {
      std::vector<std::size_t> given;
      std::vector<std::size_t> stored;
    };
    const ObjectDef& type = *field.object;
    std::map<std::string, Lookalikes> groups;
    for (std::size_t at = 0; at < given.size(); ++at) {
      groups[visible_form(type, given[at], Hide::secrets)].given.push_back(at);
    }
    for (std::size_t at = 0; at < stored.size(); ++at) {
      // If the edit has an element's event_omit fields, they help to tell it from the others.
      std::string form = visible_form(type, stored[at], Hide::secrets);
      if (unseen_ == Hide::for_events && !groups.contains(form)) {
        form = visible_form(type, stored[at], unseen_);
      }
      groups[form].stored.push_back(at);
    }

    std::vector<std::string> elements(given.begin(), given.end());
    const auto first_patch = std::ssize(nested);
    std::vector<std::size_t> added;
    FieldSet removed;
    for (const auto& [form, group] : groups) {
      if (form.empty() || group.given.size() != group.stored.size()) {
        if (!form.empty()) added.insert(added.end(), group.given.begin(), group.given.end());
        for (const std::size_t at : group.stored) {
          removed.merge(hidden_fields_held(type, stored[at], unseen_));
        }
        continue;
      }
      for (std::size_t pair = 0; pair < group.given.size(); ++pair) {
        const std::size_t at = group.given[pair];
        const std::size_t stored_at = group.stored[pair];
        Merged element = object(type, program::json_members(given[at]), stored[stored_at],
                                /*keeps_others=*/false);
        elements[at] = std::move(element.json);
        nested.push_back({&field, at, stored_at, std::move(element.nested)});
      }
    }
    std::ranges::sort(nested.begin() + first_patch, nested.end(), {},
                      &detail::NestedPatch::element);
    for (const std::size_t at : added) check_gives(removed, type, given[at], at);
    return fmt::format("[{}]", fmt::join(elements, ","));
  }

  void check_gives(const FieldSet& hidden, const ObjectDef& type, std::string_view element,
                   std::size_t index) const {
    const FieldSet given = hidden_fields_named(type, element, unseen_);
    for (const FieldDef* field : hidden) {
      if (given.contains(field)) continue;
      refuse_here(fmt::format(
          R"(element {} is new or changed, so there is no telling which stored "{}" it should )"
          "keep; give that {} shows it or as null",
          index, field->name, field->secret ? "secret, as --reveal" : "field, as get"));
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
      if (is_path && (field->kind < Kind::structure || field->vector)) {
        refuse_here("a dotted path can go only into a single table or struct, or a union");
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
  Hide unseen_;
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
  return row_from_json(table_, Merger(table_, Keep::other_fields).row(members_, {}).json);
}

RowBuffer RowEdit::applied_to(const Row& stored, Keep keep) const {
  if (!needs_redaction(stored, unseen_by(keep))) {
    if (keep == Keep::secrets || keep == Keep::hidden_fields) return new_row();
    if (std::ranges::none_of(members_, goes_inside)) return patch_from_json(stored, object_);
  }
  const Merged patch = Merger(*stored.table, keep).row(members_, to_json(stored, Hide::nothing));
  return detail::patch_nested_from_json(stored, patch.json, patch.nested);
}

}  // namespace wakedb::cli
