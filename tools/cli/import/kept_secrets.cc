#include "import/kept_secrets.h"

#include <fmt/format.h>
#include <wakedb/json.h>

#include <algorithm>

#include "program/json_parts.h"

namespace wakedb::cli {
namespace {

// Empty if the object has no such member.
std::string_view member(const std::vector<program::JsonMember>& members, const FieldDef& field) {
  const auto found = std::ranges::find(members, field.name, &program::JsonMember::name);
  return found != members.end() ? found->value : std::string_view();
}

// `value` is an object of this type, an array of them, null or empty.
bool mentions_secret(const ObjectDef& type, std::string_view value) {
  if (value.starts_with('[')) {
    return std::ranges::any_of(program::json_elements(value), [&](std::string_view element) {
      return mentions_secret(type, element);
    });
  }
  if (!type.holds_secret || !value.starts_with('{')) return false;
  const std::vector<program::JsonMember> members = program::json_members(value);
  return std::ranges::any_of(type.fields, [&](const FieldDef& field) {
    const std::string_view part = member(members, field);
    if (field.secret) return !part.empty();
    return field.object != nullptr && mentions_secret(*field.object, part);
  });
}

// One value as JSON, with its secrets and as `scan` shows it.
struct Versions {
  std::string_view whole;
  std::string_view visible;
};

std::string merge(const ObjectDef& type, Versions given, Versions stored) {
  const std::vector<program::JsonMember> given_whole = program::json_members(given.whole);
  const std::vector<program::JsonMember> given_visible = program::json_members(given.visible);
  const std::vector<program::JsonMember> stored_whole = program::json_members(stored.whole);
  const std::vector<program::JsonMember> stored_visible = program::json_members(stored.visible);
  std::string merged = "{";
  for (const FieldDef& field : type.fields) {
    const Versions ours{member(given_whole, field), member(given_visible, field)};
    const Versions theirs{member(stored_whole, field), member(stored_visible, field)};
    const bool hides_some = !ours.visible.empty() && theirs.whole != theirs.visible;
    std::string value(ours.whole);
    if (field.secret) {
      if (value.empty()) value = theirs.whole;
    } else if (hides_some && !field.vector) {
      value = merge(*field.object, ours, theirs);
    } else if (hides_some && ours.visible != "[]" && !mentions_secret(*field.object, ours.whole)) {
      if (ours.visible != theirs.visible) {
        throw Error(ErrorCode::invalid_argument,
                    fmt::format(R"(field "{}" is changed, so the secrets stored in its elements )"
                                "cannot be kept; export with --reveal, or use --clear-secrets",
                                field.name));
      }
      value = theirs.whole;
    }
    if (value.empty()) continue;
    merged += fmt::format(R"({}"{}":{})", merged.size() == 1 ? "" : ",", field.name, value);
  }
  return merged + '}';
}

}  // namespace

RowBuffer with_kept_secrets(std::string_view object, const Row& given, const Row& stored) {
  // A migration may have come between them, and then the stored row's table knows more.
  return row_from_json(*stored.table,
                       merge(*stored.table->object, {object, to_json(given, Hide::secrets)},
                             {to_json(stored, Hide::nothing), to_json(stored, Hide::secrets)}));
}

}  // namespace wakedb::cli
