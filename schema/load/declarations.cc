// Tells whether a schema says anything that a database has not heard before.

#include <fmt/format.h>
#include <wakedb/detail/evolution.h>

#include <algorithm>
#include <set>

#include "load/field_layout.h"
#include "load/schema_data.h"

namespace wakedb {
namespace {

/// All that some versions of one table declare, each as a line of text. Leaving something out is no
/// declaration. Nor is the name of a type or of an enum's value, which does not say whether it
/// is the new or the old one. Fields go by their ids, so that a new name does not make the rest
/// seem new.
class Declarations {
 public:
  void add(const TableDef& table) {
    add_names("", table);
    for (const IndexDef& index : table.indexes) {
      add("index", index.name, index.unique, ids_of(index.fields));
    }
    if (table.history) add("history", table.history->count());
    if (!table.topic.empty()) add("topic", table.topic);
    if (ids_of(table.event_key) != ids_of(table.primary_key)) {
      add("event_key", ids_of(table.event_key));
    }
    if (table.event_namespace) add("event_namespace", ids_of({&*table.event_namespace, 1}));
    if (!table.filter_keys.empty()) add("filter_keys", ids_of(table.filter_keys));
    if (table.silent_deletes) add("silent_deletes");
    std::set<const ObjectDef*> seen;
    add_object("", *table.object, seen);
  }

  bool include(const Declarations& others) const {
    return std::ranges::includes(lines_, others.lines_);
  }

 private:
  static std::string ids_of(std::span<const FieldPath> paths) {
    std::string ids;
    for (const FieldPath& path : paths) {
      for (const FieldDef* step : path.steps) ids += fmt::format(".{}", step->id);
      ids += ',';
    }
    return ids;
  }

  void add(std::string_view what, const auto&... details) {
    std::string line(what);
    ((line += fmt::format(" {}", details)), ...);
    lines_.insert(std::move(line));
  }

  void add_names(const std::string& place, const auto& definition) {
    add("name", place, definition.name);
    for (const std::string& old : definition.other_names)
      add("renamed", place, old, definition.name);
  }

  void add_object(const std::string& place, const ObjectDef& object,
                  std::set<const ObjectDef*>& seen) {
    if (!seen.insert(&object).second) return;
    for (const FieldDef& field : object.fields) {
      const std::string here = fmt::format("{}.{}", place, field.id);
      add_field(here, field);
      for (const FieldDef& form : detail::forms_of(field)) {
        if (form.object == nullptr) continue;
        add_object(fmt::format("{}:{}", here, form.member_number), *form.object, seen);
      }
    }
  }

  void add_field(const std::string& place, const FieldDef& field) {
    add_names(place, field);
    // Since `required` can never be added, it is its absence that comes later.
    if (!field.required) add("may be absent", place);
    if (field.deprecated) add("deprecated", place);
    if (field.secret) add("secret", place);
    if (field.event_omit) add("event_omit", place);
    if (field.time_places) add("time", place, *field.time_places);
    if (field.enumeration == nullptr) return;
    for (const EnumDef::Member& member : field.enumeration->members) {
      add("value", place, member.value);
    }
  }

  std::set<std::string> lines_;
};

}  // namespace

bool detail::declares_anything_new(const Schema& schema, std::span<const Schema> known) {
  const auto is_new_table = [&](const TableDef& table) {
    const TableDef* present = version_in(known.back(), table);
    if (present == nullptr) return true;
    Declarations heard;
    for (const Schema& earlier : known) {
      if (const TableDef* version = version_in(earlier, *present)) heard.add(*version);
    }
    Declarations said;
    said.add(table);
    return !heard.include(said);
  };
  const auto is_new_message = [&](const MessageDef& message) {
    return std::ranges::none_of(known, [&](const Schema& earlier) {
      const MessageDef* version = earlier.find_message(message.name);
      return version != nullptr && (message.event.empty() || version->event == message.event);
    });
  };
  return std::ranges::any_of(schema.tables(), is_new_table) ||
         std::ranges::any_of(schema.messages(), is_new_message);
}

}  // namespace wakedb
