// What differs between two schemas, and whether stored rows survive each difference.

#include <fmt/format.h>
#include <wakedb/detail/quantities.h>
#include <wakedb/schema.h>

#include <set>
#include <utility>

#include "load/schema_data.h"

namespace wakedb {
namespace {

using loading::find_named;
using loading::short_name;
using loading::type_name;

std::string names_of(std::span<const FieldPath> paths) {
  std::string names;
  for (const FieldPath& path : paths) names += (names.empty() ? "" : ",") + path.name;
  return names;
}

std::string namespace_of(const TableDef& table) {
  return table.event_namespace ? table.event_namespace->name : "";
}

std::string history_kept_by(const TableDef& table) {
  return table.history ? "for " + detail::duration_text(*table.history) : "for good";
}

/// Types are matched by where they are used, so they may be renamed. One that is used in several
/// places is reported at the first.
class Comparison {
 public:
  Comparison(const Schema& old, const Schema& next) {
    for (const TableDef& table : old.tables()) {
      const std::string where = "table " + table.name;
      if (const TableDef* next_table = next.find_table(table.name)) {
        compare_tables(where, table, *next_table);
      } else {
        refuse(where, "was removed");
      }
    }
    note_added("table ", old.tables(), next.tables());
    for (const MessageDef& message : old.messages()) {
      const std::string where = "message type " + message.name;
      if (const MessageDef* next_message = next.find_message(message.name)) {
        note_value(where, "event", message.event, next_message->event);
      } else {
        refuse(where, "was removed");
      }
    }
    note_added("message type ", old.messages(), next.messages());
  }

  std::vector<std::string> obstacles;
  std::vector<std::string> changes;

 private:
  void refuse(std::string_view where, std::string_view what) {
    obstacles.push_back(fmt::format("{} {}", where, what));
  }

  void note(std::string_view where, std::string_view what) {
    changes.push_back(fmt::format("{} {}", where, what));
  }

  void note_added(const std::string& kind, const auto& old, const auto& next) {
    for (const auto& one : next) {
      if (find_named(old, one.name) == nullptr) note(kind + one.name, "is added");
    }
  }

  void note_value(std::string_view where, std::string_view what, std::string_view old,
                  std::string_view next) {
    if (old == next) return;
    note(where, fmt::format("changes its {} from \"{}\" to \"{}\"", what, old, next));
  }

  void note_mark(std::string_view where, std::string_view mark, bool old, bool next) {
    if (old != next) note(where, fmt::format("is {} {}", next ? "now" : "no longer", mark));
  }

  void compare_tables(const std::string& where, const TableDef& old, const TableDef& next) {
    if (names_of(old.primary_key) != names_of(next.primary_key)) {
      refuse(where, fmt::format("changed its primary key from \"{}\" to \"{}\"",
                                names_of(old.primary_key), names_of(next.primary_key)));
    }
    compare_objects(where, where + ", field ", *old.object, *next.object);
    for (const IndexDef& index : old.indexes) {
      const std::string at = where + ", index " + index.name;
      if (const IndexDef* next_index = find_named(next.indexes, index.name)) {
        note_value(at, "fields", names_of(index.fields), names_of(next_index->fields));
        note_mark(at, "unique", index.unique, next_index->unique);
      } else {
        note(at, "is dropped");
      }
    }
    note_added(where + ", index ", old.indexes, next.indexes);
    if (old.history != next.history) {
      note(where, fmt::format("keeps its history {} instead of {}", history_kept_by(next),
                              history_kept_by(old)));
    }
    note_value(where, "topic", old.topic, next.topic);
    note_value(where, "event_key", names_of(old.event_key), names_of(next.event_key));
    note_value(where, "event_namespace", namespace_of(old), namespace_of(next));
    note_value(where, "filter_keys", names_of(old.filter_keys), names_of(next.filter_keys));
    note_mark(where, "marked silent_deletes", old.silent_deletes, next.silent_deletes);
  }

  void compare_objects(const std::string& where, const std::string& prefix, const ObjectDef& old,
                       const ObjectDef& next) {
    if (!compared_.emplace(&old, &next).second) return;
    note_value(where, "type's name", old.name, next.name);
    if (old.is_struct &&
        (old.struct_bytes != next.struct_bytes || old.struct_alignment != next.struct_alignment ||
         old.fields.size() != next.fields.size())) {
      refuse(where, fmt::format("changed the layout of struct {}", short_name(old.name)));
      return;
    }
    for (const FieldDef& field : old.fields) {
      const std::string at = prefix + field.name;
      if (const FieldDef* namesake = find_named(next.fields, field.name)) {
        compare_fields(at, field, *namesake);
      } else if (field.id < next.fields.size() &&
                 find_named(old.fields, next.fields[field.id].name) == nullptr) {
        refuse(at, "was renamed to, or replaced by, " + next.fields[field.id].name);
      } else {
        refuse(at, "was removed; mark it deprecated instead");
      }
    }
    for (const FieldDef& field : next.fields) {
      if (field.id < old.fields.size() || find_named(old.fields, field.name) != nullptr) continue;
      if (field.required) {
        refuse(prefix + field.name, "is new and required, but stored rows lack it");
      } else {
        note(prefix + field.name, "is added");
      }
    }
  }

  void compare_fields(const std::string& where, const FieldDef& old, const FieldDef& next) {
    if (old.id != next.id) {
      refuse(where,
             fmt::format("moved from id {} to id {}; new fields go at the end", old.id, next.id));
    }
    if (old.enumeration != nullptr && next.enumeration != nullptr && old.kind != next.kind) {
      refuse(where, "changed the underlying type of enum " + old.enumeration->name);
      return;
    }
    if (old.kind != next.kind || old.vector != next.vector ||
        (old.enumeration == nullptr) != (next.enumeration == nullptr)) {
      refuse(where,
             old.object != nullptr && type_name(old) == type_name(next)
                 ? "changed its type between a table and a struct"
                 : fmt::format("changed its type from {} to {}", type_name(old), type_name(next)));
      return;
    }
    if (old.optional != next.optional) {
      refuse(where, next.optional ? "became optional" : "is no longer optional");
    } else if (old.default_bits != next.default_bits) {
      refuse(where, "changed its default, which stored rows rely on");
    }
    if (old.json != next.json) refuse(where, next.json ? "became json" : "is no longer json");
    if (next.required && !old.required) {
      refuse(where, "became required, but stored rows may lack it");
    } else {
      note_mark(where, "required", old.required, next.required);
    }
    note_mark(where, "deprecated", old.deprecated, next.deprecated);
    note_mark(where, "secret", old.secret, next.secret);
    note_mark(where, "marked event_omit", old.event_omit, next.event_omit);
    if (old.enumeration != nullptr) compare_enums(where, *old.enumeration, *next.enumeration);
    if (old.object != nullptr) compare_objects(where, where + ".", *old.object, *next.object);
  }

  void compare_enums(const std::string& where, const EnumDef& old, const EnumDef& next) {
    if (!compared_.emplace(&old, &next).second) return;
    note_value(where, "type's name", old.name, next.name);
    if (old.bit_flags != next.bit_flags) refuse(where, "changed bit_flags on enum " + old.name);
    const std::string prefix = fmt::format("{}, enum value {}.", where, short_name(old.name));
    for (const EnumDef::Member& member : old.members) {
      const EnumDef::Member* namesake = find_named(next.members, member.name);
      if (namesake == nullptr) {
        refuse(prefix + member.name, "was removed");
      } else if (namesake->value != member.value) {
        refuse(prefix + member.name, "changed its number");
      }
    }
    note_added(prefix, old.members, next.members);
  }

  std::set<std::pair<const void*, const void*>> compared_;
};

}  // namespace

std::vector<std::string> Schema::obstacles_to(const Schema& next) const {
  return Comparison(*this, next).obstacles;
}

std::vector<std::string> Schema::changes_to(const Schema& next) const {
  return Comparison(*this, next).changes;
}

}  // namespace wakedb
