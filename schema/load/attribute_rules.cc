#include "load/attribute_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "load/nearest_name.h"

namespace wakedb::loading {
namespace {

struct Sites {
  unsigned bits;
  std::string_view text;
};

constexpr Sites a_table{on_table, "a table"};
constexpr Sites a_tables_field{on_table_field, "a table's field"};
constexpr Sites any_field{on_table_field | on_struct_field, "a field"};
constexpr Sites nowhere{0, ""};

struct AttributeRule {
  std::string_view name;
  Sites belongs_on;
  bool takes_text = false;
};

constexpr AttributeRule own_rules[] = {
    {"stored", a_table, true},
    {"primary_key", a_table, true},
    {"index", a_table, true},
    {"unique", a_table, true},
    {"topic", a_table, true},
    {"event_key", a_table, true},
    {"event_namespace", a_table, true},
    {"filter_keys", a_table, true},
    {"silent_deletes", a_table},
    {"message", a_table},
    {"event", a_table, true},
    {"history", a_table, true},
    {"secret", a_tables_field},
    {"event_omit", a_tables_field},
    {"json", a_tables_field},
    {"copied_from", a_tables_field, true},
    {"time", any_field, true},
    {"renamed_from", {on_table | any_field.bits, "a field or a stored table"}, true}};

constexpr AttributeRule built_in_rules[] = {
    {"deprecated", a_tables_field},
    {"required", a_tables_field},
    {"id", a_tables_field},
    {"shared", a_tables_field},
    {"key", any_field},
    {"bit_flags", {on_enum, "an enum"}},
    {"original_order", a_table},
    {"force_align", {on_struct | on_table_field, "a struct or a vector"}},
    {"nested_flatbuffer", nowhere},
    {"flexbuffer", nowhere},
    {"hash", nowhere},
    {"offset64", nowhere},
    {"vector64", nowhere}};

[[noreturn]] void refuse_attribute(const Place& place, std::string_view name,
                                   std::string_view mistake) {
  place.refuse(fmt::format("the attribute \"{}\" {}", name, mistake));
}

/// Null if `rules` has none for it.
const AttributeRule* checked_rule(std::span<const AttributeRule> rules, std::string_view name,
                                  Site site, const Place& place) {
  const auto rule = std::ranges::find(rules, name, &AttributeRule::name);
  if (rule == rules.end()) return nullptr;
  if (rule->belongs_on.bits == 0) refuse_attribute(place, name, "is not supported; take it away");
  if (name == "deprecated" && site == on_table) {
    refuse_attribute(place, name,
                     "has no effect on a table; to drop a stored table or retire a message type, "
                     "leave it out of the schema");
  }
  if ((rule->belongs_on.bits & site) == 0) {
    refuse_attribute(place, name, fmt::format("belongs on {}", rule->belongs_on.text));
  }
  return &*rule;
}

}  // namespace

Attributes attributes_of(const flatbuffers::Definition& definition, Site site, const Place& place) {
  Attributes attributes;
  for (const auto& [name, value] : definition.attributes.dict) {
    const AttributeRule* rule = checked_rule(own_rules, name, site, place);
    if (rule == nullptr) continue;
    if (rule->takes_text && (!flatbuffers::IsString(value->type) ||
                             value->constant.find_first_not_of(" \t\r\n") == std::string::npos)) {
      refuse_attribute(place, name, "needs a value, as text in quotes");
    }
    if (!rule->takes_text && value->type.base_type != flatbuffers::BASE_TYPE_NONE) {
      refuse_attribute(place, name, "takes no value");
    }
    attributes[name] = rule->takes_text ? value->constant : "";
  }
  return attributes;
}

void check_built_in_attributes(const flatbuffers::Definition& definition, Site site,
                               const Place& place) {
  for (const auto& [name, value] : definition.attributes.dict) {
    checked_rule(built_in_rules, name, site, place);
    if (name == "force_align" && flatbuffers::StringToUInt(value->constant.c_str()) > 8) {
      refuse_attribute(place, name, "may be 8 at most");
    }
  }
}

std::string nearest_attribute_hint(std::string_view name) {
  return nearest_name_hint(name, std::span(own_rules));
}

}  // namespace wakedb::loading
