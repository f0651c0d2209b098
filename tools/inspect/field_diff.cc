#include "inspect/field_diff.h"

#include <fmt/format.h>
#include <wakedb/detail/field_paths.h>
#include <wakedb/json.h>

#include <algorithm>
#include <deque>
#include <map>

#include "inspect/alignment.h"
#include "program/field_type.h"
#include "program/json_parts.h"

namespace wakedb::inspect {
namespace {

constexpr std::size_t longest_whole_value_bytes = 72;

std::string member_path(const std::string& path, const std::string& name) {
  const bool is_identifier = !name.empty() && std::ranges::all_of(name, [](char c) {
    return c == '_' || (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
  });
  if (is_identifier) return path.empty() ? name : path + '.' + name;
  std::string quoted;
  append_json_string(quoted, name);
  return fmt::format("{}[{}]", path, quoted);
}

std::vector<std::pair<std::string, std::string_view>> sorted_members(std::string_view object) {
  std::vector<std::pair<std::string, std::string_view>> members;
  for (program::JsonMember& member : program::json_members(object))
    members.emplace_back(std::move(member.name), member.value);
  std::ranges::sort(members);
  return members;
}

/// A table or struct, or a list of them, with its secret members left out.
std::string without_secrets(const ObjectDef* type, std::string_view value) {
  if (type == nullptr || !type->holds_secret) return std::string(value);
  std::string shown(1, value.front());
  if (value.front() == '[') {
    for (const std::string_view element : program::json_elements(value)) {
      shown += without_secrets(type, element) + ',';
    }
  } else {
    for (const program::JsonMember& member : program::json_members(value)) {
      const auto field = std::ranges::find(type->fields, member.name, &FieldDef::name);
      if (field->secret) continue;
      shown += fmt::format("\"{}\":{},", member.name,
                           without_secrets(program::type_within(value, *field), member.value));
    }
  }
  return shown + value.back();
}

/// Pairs elements by what may be shown of them, or the pairs would tell which secrets are alike.
std::vector<AlignedPair> align_blindly(const ObjectDef* type,
                                       const std::vector<std::string_view>& before,
                                       const std::vector<std::string_view>& after) {
  std::deque<std::string> texts;
  const auto shown = [&](std::vector<std::string_view> elements) {
    for (std::string_view& each : elements) each = texts.emplace_back(without_secrets(type, each));
    return elements;
  };
  return align(shown(before), shown(after));
}

// It walks both images as JSON with their secrets. `type` is the table or struct that a value, or
// each of its elements, is; within a `json` field there is none.
class Differ {
 public:
  explicit Differ(Hide hide) : hide_secrets_(hide != Hide::nothing) {}

  void compare_objects(const std::string& path, const ObjectDef* type, std::string_view before,
                       std::string_view after) {
    std::vector<std::string> order;
    std::map<std::string, std::pair<std::string_view, std::string_view>> sides;
    for (const bool is_after : {false, true}) {
      const std::string_view object = is_after ? after : before;
      if (object.empty()) continue;
      for (const program::JsonMember& member : program::json_members(object)) {
        const auto [both, is_new] = sides.try_emplace(member.name);
        if (is_new) order.push_back(member.name);
        (is_after ? both->second.second : both->second.first) = member.value;
      }
    }
    if (type == nullptr) {
      for (const std::string& name : order) {
        compare(member_path(path, name), nullptr, sides[name].first, sides[name].second);
      }
      return;
    }
    for (const FieldDef& field : type->fields) {
      const auto [old, next] = sides[field.name];
      const ObjectDef* old_type = program::type_within(before, field);
      const ObjectDef* next_type = program::type_within(after, field);
      if (old == next && old_type == next_type) continue;
      if (!field.secret || !hide_secrets_) {
        compare_field(member_path(path, field.name), {old_type, old}, {next_type, next});
        continue;
      }
      // An update does not even tell whether the secret was set or cleared.
      const bool on_both = !before.empty() && !after.empty();
      changes.push_back({member_path(path, field.name), on_both || !old.empty() ? hidden_value : "",
                         on_both || !next.empty() ? hidden_value : ""});
    }
  }

  std::vector<FieldChange> changes;

 private:
  struct Side {
    const ObjectDef* type;
    std::string_view json;
  };

  // Two members of a union have nothing in common, whatever their fields are called.
  void compare_field(const std::string& path, Side before, Side after) {
    if (before.type == after.type) return compare(path, before.type, before.json, after.json);
    compare(path, before.type, before.json, {});
    compare(path, after.type, {}, after.json);
  }

  void compare(const std::string& path, const ObjectDef* type, std::string_view before,
               std::string_view after) {
    if (before == after) return;
    const bool on_both = !before.empty() && !after.empty();
    const char opening = before.empty() ? after[0] : before[0];
    const bool may_hold_secret = hide_secrets_ && type != nullptr && type->holds_secret;
    const bool is_long = before.size() + after.size() > longest_whole_value_bytes;
    if (on_both && before[0] != after[0] && is_long &&
        (is_compound(before) || is_compound(after))) {
      compare(path, type, before, {});
      return compare(path, type, {}, after);
    }
    const std::size_t found = changes.size();
    if (on_both ? before[0] == after[0] : is_long || may_hold_secret) {
      if (opening == '{') compare_objects(path, type, before, after);
      if (opening == '[') compare_lists(path, type, before, after);
    }
    // With no part that differs, it is a scalar, is empty, or has its members in another order.
    if (changes.size() != found) return;
    changes.push_back({path, std::string(before), std::string(after),
                       before.starts_with('{') && after.starts_with('{') &&
                           sorted_members(before) == sorted_members(after)});
  }

  void compare_lists(const std::string& path, const ObjectDef* type, std::string_view before,
                     std::string_view after) {
    const std::vector<std::string_view> old =
        program::json_elements(before.empty() ? "[]" : before);
    const std::vector<std::string_view> next = program::json_elements(after.empty() ? "[]" : after);
    const bool is_blind = hide_secrets_ && type != nullptr && type->holds_secret;
    for (const AlignedPair& pair : is_blind ? align_blindly(type, old, next) : align(old, next)) {
      compare(fmt::format("{}[{}]", path, pair.after ? *pair.after : *pair.before), type,
              pair.before ? old[*pair.before] : "", pair.after ? next[*pair.after] : "");
    }
  }

  static bool is_compound(std::string_view value) { return value[0] == '{' || value[0] == '['; }

  bool hide_secrets_;
};

}  // namespace

std::vector<FieldChange> diff_fields(const std::optional<Row>& before,
                                     const std::optional<Row>& after, Hide hide,
                                     detail::Times times) {
  if (!before && !after) return {};
  const auto json_of = [times](const std::optional<Row>& image) {
    return image ? detail::to_json_with(*image, Hide::nothing, times) : std::string();
  };
  Differ differ(hide);
  differ.compare_objects("", (after ? after : before)->table->object, json_of(before),
                         json_of(after));
  if (!before || !after) return std::move(differ.changes);
  // JSON shows neither the bits of a NaN nor the spaces in a `json` field.
  for (const FieldPath& path : detail::changed_paths({after->table, before->bytes}, *after)) {
    const auto is_shown = [&](const FieldChange& shown) {
      return shown.path.starts_with(path.name) || path.name.starts_with(shown.path + '.');
    };
    if (std::ranges::none_of(differ.changes, is_shown))
      differ.changes.push_back({path.name, "", ""});
  }
  return std::move(differ.changes);
}

}  // namespace wakedb::inspect
