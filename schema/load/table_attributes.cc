#include "load/table_attributes.h"

#include <fmt/format.h>
#include <wakedb/detail/quantities.h>
#include <wakedb/limits.h>

#include <algorithm>
#include <set>

#include "load/field_layout.h"
#include "load/nearest_name.h"
#include "load/schema_data.h"

namespace wakedb::loading {
namespace {

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

bool is_control(char c) { return static_cast<unsigned char>(c) < 0x20 || c == 0x7f; }

/// One use of a table's fields: its primary key, an index, or an event attribute.
class FieldList {
 public:
  FieldList(const ObjectDef& object, Place place, std::string use, std::string_view list)
      : place_(std::move(place)), use_(std::move(use)) {
    for (const std::string_view name : split(list, ',')) {
      FieldPath path = resolve(object, name);
      if (find_named(paths_, path.name) != nullptr) refuse(path, "names it twice");
      paths_.push_back(std::move(path));
    }
  }

  const std::vector<FieldPath>& paths() const { return paths_; }

  [[noreturn]] void refuse(const FieldPath& path, std::string_view mistake) const {
    Place{place_.file, place_.declaration, path.name}.refuse(fmt::format("{} {}", use_, mistake));
  }

  void refuse_secrets() const {
    for (const FieldPath& path : paths_) {
      if (reaches_secret(path)) refuse(path, "may not use a secret field: events would show it");
    }
  }

  void refuse_vectors() const {
    for (const FieldPath& path : paths_) {
      if (vectors_on(path) > 0) refuse(path, "may not use a vector");
    }
  }

 private:
  FieldPath resolve(const ObjectDef& root, std::string_view name) const {
    FieldPath path;
    const ObjectDef* object = &root;
    for (const std::string_view step : split(name, '.')) {
      if (step.empty()) place_.refuse(use_ + " has an empty field name");
      if (object == nullptr) {
        refuse(path, fmt::format("looks for {} in it, but it has no fields", quoted_name(step)));
      }
      const FieldDef* field = find_named(object->fields, step);
      if (field == nullptr) {
        for (const FieldDef& renamed : object->fields) {
          if (std::ranges::count(renamed.other_names, step) == 0) continue;
          place_.refuse(fmt::format("{} names {}, which was renamed; write {}", use_,
                                    quoted_name(step), quoted_name(renamed.name)));
        }
        const bool is_list = step.find_first_of("; +|") != std::string_view::npos;
        place_.refuse(fmt::format("{} names the unknown field {}{}", use_, quoted_name(name),
                                  is_list ? R"(; fields are separated by ",")"
                                          : nearest_name_hint(step, object->fields)));
      }
      path.name += (path.steps.empty() ? "" : ".") + field->name;
      path.steps.push_back(field);
      if (field->deprecated) {
        refuse(path, use_ == "primary_key"
                         ? "may not use a deprecated field; to change a key, copy the rows to a "
                           "new table"
                         : "may not use a deprecated field; name the one that replaces it");
      }
      if (field->kind == Kind::choice) {
        refuse(path, fmt::format("may not use a union; name {}_type, or keep the value in a field "
                                 "of its own",
                                 path.name));
      }
      object = field->object;
    }
    if (object != nullptr) refuse(path, "may not use a whole table or struct; name a field in it");
    if (vectors_on(path) > 1) refuse(path, "may not use a vector within a vector");
    return path;
  }

  Place place_;
  std::string use_;
  std::vector<FieldPath> paths_;
};

std::vector<FieldPath> primary_key_of(const FieldList& key) {
  key.refuse_vectors();
  key.refuse_secrets();
  for (const FieldPath& path : key.paths()) {
    const FieldDef& field = path.leaf();
    if (path.steps.size() > 1) key.refuse(path, "may not use a nested field");
    if (detail::is_float(field.kind)) key.refuse(path, "may not use a float");
    if (field.optional) key.refuse(path, "may not use an optional field");
    if (field.json) key.refuse(path, "may not use a json field");
    if (field.event_omit) key.refuse(path, "may not use an event_omit field");
  }
  return key.paths();
}

void add_indexes(TableDef& table, std::string_view list, bool unique, const Place& place) {
  std::vector<std::string_view> entries = split(list, ';');
  if (entries.back().empty()) entries.pop_back();
  for (const std::string_view entry : entries) {
    const std::vector<std::string_view> sides = split(entry, '=');
    if (sides.size() != 2) {
      place.refuse(fmt::format(
          R"({} {} is not of the form name=field,field; secondary indexes are separated by ";", )"
          R"(and their fields by ",")",
          unique ? "unique" : "index", quoted_name(entry)));
    }
    const std::string use = "secondary index " + quoted_name(sides[0]);
    if (!is_identifier(sides[0])) place.refuse("the name of " + use + " is not an identifier");
    if (find_named(table.indexes, sides[0]) != nullptr) place.refuse(use + " is declared twice");
    const FieldList fields(*table.object, place, use, sides[1]);
    std::size_t vectors = 0;
    for (const FieldPath& path : fields.paths()) {
      vectors += vectors_on(path);
      if (vectors > 1) fields.refuse(path, "may use only one vector");
    }
    IndexDef& index = table.indexes.emplace_back();
    index.name = sides[0];
    index.fields = fields.paths();
    index.unique = unique;
  }
}

void add_events(TableDef& table, const Attributes& attributes, const Place& place) {
  const auto fields_of = [&](const std::string& use) {
    FieldList fields(*table.object, place, use, attributes.at(use));
    fields.refuse_secrets();
    return fields;
  };
  const auto one_field_of = [&](const std::string& use) {
    const FieldList fields = fields_of(use);
    fields.refuse_vectors();
    if (fields.paths().size() > 1) fields.refuse(fields.paths()[1], "takes only one field");
    return fields.paths()[0];
  };
  table.topic = attributes.at("topic");
  if (table.topic == "*" || table.topic.find(':') != std::string::npos) {
    place.refuse("a topic may not be \"*\" or hold a colon: filters give those a meaning");
  }
  if (attributes.contains("event_key")) table.event_key = {one_field_of("event_key")};
  if (attributes.contains("event_namespace")) {
    table.event_namespace = one_field_of("event_namespace");
  }
  if (attributes.contains("filter_keys")) table.filter_keys = fields_of("filter_keys").paths();
  table.silent_deletes = attributes.contains("silent_deletes");
}

std::chrono::seconds history_of(std::string_view text, const Place& place) {
  const std::optional<std::chrono::seconds> age = detail::parse_age(trim(text));
  if (!age || *age > limits::history_age) {
    place.refuse(fmt::format(
        R"("history" takes an age with its unit, such as "90s", "15m", "12h" or "30d", up to )"
        R"("{}", not {}; to keep all of the table's history, leave the attribute out)",
        detail::duration_text(limits::history_age), quoted_name(text)));
  }
  return *age;
}

}  // namespace

void check_table_attributes(const Attributes& attributes, const Place& place) {
  static constexpr std::pair<std::string_view, std::string_view> needs[] = {
      {"primary_key", "stored"},   {"index", "stored"},          {"unique", "stored"},
      {"topic", "stored"},         {"stored", "primary_key"},    {"event", "message"},
      {"event_key", "topic"},      {"event_namespace", "topic"}, {"filter_keys", "topic"},
      {"silent_deletes", "topic"}, {"history", "stored"},        {"renamed_from", "stored"}};
  for (const auto& [attribute, needed] : needs) {
    if (attributes.contains(attribute) && !attributes.contains(needed)) {
      place.refuse(fmt::format("\"{}\" needs the attribute \"{}\" beside it", attribute, needed));
    }
  }
  if (attributes.contains("stored") && attributes.contains("message")) {
    place.refuse("a table may be \"stored\" or a \"message\", but not both");
  }
  for (const std::string name : {"topic", "event"}) {
    if (attributes.contains(name) && std::ranges::any_of(attributes.at(name), is_control)) {
      place.refuse(fmt::format("\"{}\" may not hold a control character", name));
    }
  }
}

std::vector<std::string> former_names(std::string_view name, const Attributes& attributes,
                                      const Place& place) {
  const auto listed = attributes.find("renamed_from");
  if (listed == attributes.end()) return {};
  std::set<std::string> names;
  for (const std::string_view old : split(listed->second, ',')) {
    if (!is_identifier(old) || old == name) {
      place.refuse(fmt::format(R"("renamed_from" takes its earlier names, as in "old" or )"
                               R"("old,older", not {})",
                               quoted_name(listed->second)));
    }
    names.emplace(old);
  }
  return {names.begin(), names.end()};
}

TableDef define_table(const ObjectDef& object, const Attributes& attributes, const Place& place) {
  TableDef table;
  table.name = attributes.at("stored");
  if (!is_identifier(table.name)) {
    place.refuse(fmt::format("the stored name {} is not an identifier", quoted_name(table.name)));
  }
  table.other_names = former_names(table.name, attributes, place);
  table.object = &object;
  table.primary_key = primary_key_of({object, place, "primary_key", attributes.at("primary_key")});
  table.event_key = table.primary_key;
  if (attributes.contains("index")) add_indexes(table, attributes.at("index"), false, place);
  if (attributes.contains("unique")) add_indexes(table, attributes.at("unique"), true, place);
  sort_by_name(table.indexes);
  if (attributes.contains("history")) table.history = history_of(attributes.at("history"), place);
  if (attributes.contains("topic")) add_events(table, attributes, place);
  return table;
}

}  // namespace wakedb::loading
