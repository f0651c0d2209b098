// What differs between two schemas, and whether stored rows survive each difference.

#include <fmt/format.h>
#include <wakedb/detail/evolution.h>
#include <wakedb/detail/quantities.h>

#include <set>
#include <utility>

#include "load/copied_fields.h"
#include "load/field_layout.h"
#include "load/schema_data.h"

namespace wakedb {
namespace {

using loading::find_named;
using loading::has_name;
using loading::names_of;
using loading::short_name;
using loading::type_name;

std::string history_kept_by(const TableDef& table) {
  return table.history ? "for " + detail::duration_text(*table.history) : "for good";
}

std::string time_unit_of(const FieldDef& field) {
  return field.time_places ? std::string(loading::time_units.at(*field.time_places / 3U)) : "";
}

std::span<const FieldPath> event_namespace_of(const TableDef& table) {
  return table.event_namespace ? std::span(&*table.event_namespace, 1)
                               : std::span<const FieldPath>();
}

/// Types are matched by where they are used, so they may be renamed. One that is used in several
/// places is reported at the first.
class Comparison {
 public:
  /// A migration must say what it renames. Reading and writing rows go by ids, so for those it is
  /// enough that either side knows of the other's name.
  enum class Purpose { migration, access };

  explicit Comparison(Purpose purpose) : purpose_(purpose) {}

  void compare_schemas(const Schema& old, const Schema& next) {
    for (const TableDef& table : old.tables()) {
      const auto successor = std::ranges::find_if(
          next.tables(), [&](const TableDef& other) { return has_name(other, table.name); });
      if (successor != next.tables().end()) {
        compare_tables(table, *successor);
      } else if (const TableDef* namesake = detail::version_in(next, table);
                 namesake == nullptr || namesake->dropped) {
        lose("table " + table.name, "is dropped");
        found.drops.push_back(found.changes.back());
      }
    }
    for (const TableDef& table : next.tables()) check_names(old, table);
    for (const MessageDef& message : old.messages()) {
      const std::string where = "message type " + message.name;
      if (const MessageDef* next_message = next.find_message(message.name)) {
        note_value(where, "event", message.event, next_message->event);
      } else {
        lose(where, "is retired");
      }
    }
    note_added("message type ", old.messages(), next.messages());
  }

  void compare_tables(const TableDef& old, const TableDef& next) {
    const std::string where = "table " + next.name;
    if (old.name != next.name) note("table " + old.name, "is renamed to " + next.name);
    if (!detail::same_fields(old.primary_key, next.primary_key)) {
      refuse(where, fmt::format(R"(changed its primary key from "{}" to "{}"; add a unique )"
                                "secondary index instead, or copy the rows to a new table",
                                names_of(old.primary_key), names_of(next.primary_key)));
    }
    primary_key_ = old.primary_key;
    compare_objects(where, where + ", field ", *old.object, *next.object);
    for (const IndexDef& index : old.indexes) {
      const std::string at = where + ", index " + index.name;
      if (const IndexDef* next_index = find_named(next.indexes, index.name)) {
        note_fields(at, "fields", index.fields, next_index->fields);
        note_mark(at, "unique", index.unique, next_index->unique);
      } else {
        note(at, "is dropped");
        found.dropped_indexes.push_back(found.changes.back());
      }
    }
    note_added(where + ", index ", old.indexes, next.indexes);
    if (old.history != next.history) {
      note(where, fmt::format("keeps its history {} instead of {}", history_kept_by(next),
                              history_kept_by(old)));
      if (next.history && (!old.history || next.history < old.history)) count_as_loss();
    }
    note_value(where, "topic", old.topic, next.topic);
    note_fields(where, "event_key", old.event_key, next.event_key);
    note_fields(where, "event_namespace", event_namespace_of(old), event_namespace_of(next));
    note_fields(where, "filter_keys", old.filter_keys, next.filter_keys);
    note_mark(where, "marked silent_deletes", old.silent_deletes, next.silent_deletes);
  }

  detail::Differences found;
  /// The first new field that is copied from one of the old schema's.
  std::string first_copy;

 private:
  void refuse(std::string_view where, std::string_view what) {
    found.obstacles.push_back(fmt::format("{} {}", where, what));
  }

  void slip(std::string_view where, std::string_view what) {
    found.slips.push_back(fmt::format("{} {}", where, what));
  }

  void note(std::string_view where, std::string_view what) {
    found.changes.push_back(fmt::format("{} {}", where, what));
  }

  void count_as_loss() { found.losses.push_back(found.changes.back()); }

  void lose(std::string_view where, std::string_view what) {
    note(where, what);
    count_as_loss();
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

  void note_fields(std::string_view where, std::string_view what, std::span<const FieldPath> old,
                   std::span<const FieldPath> next) {
    if (detail::same_fields(old, next)) return;
    note(where,
         fmt::format("changes its {} from \"{}\" to \"{}\"", what, names_of(old), names_of(next)));
  }

  void note_mark(std::string_view where, std::string_view mark, bool old, bool next) {
    if (old != next) note(where, fmt::format("is {} {}", next ? "now" : "no longer", mark));
  }

  // A stored name stands for one table for good, since the log and older programs go by it.
  void check_names(const Schema& old, const TableDef& next) {
    const std::string where = "table " + next.name;
    const TableDef* predecessor = nullptr;
    bool is_new = true;
    for (const TableDef& table : old.tables()) {
      if (!table.is_version_of(next)) continue;
      is_new = false;
      if (!has_name(next, table.name)) {
        refuse(where, fmt::format(R"(takes a name of table {0}, which was renamed; use the new )"
                                  R"(name or, to rename it again, add (renamed_from: "{0}"))",
                                  table.name));
      } else if (const TableDef* first = std::exchange(predecessor, &table)) {
        refuse(where, fmt::format(R"(cannot be both {} and {}; name one of them in "renamed_from")",
                                  first->name, table.name));
      }
    }
    for (const TableDef* table : old.dropped_tables()) {
      if (!table->is_version_of(next)) continue;
      ++found.dropped_names;
      refuse(where, fmt::format("takes the name of table {}, which was dropped; leave it out, or "
                                "choose another name",
                                table->name));
    }
    if (!is_new) return;
    note(where, "is added");
    if (!next.other_names.empty() && !found.drops.empty()) {
      slip(where, fmt::format(R"(is renamed from "{}", but no table has had that stored name, and )"
                              R"(meanwhile {}; correct "renamed_from", or take it away)",
                              next.other_names.front(), found.drops.front()));
    }
  }

  bool follows(const FieldDef& old, const FieldDef& next) const {
    return purpose_ == Purpose::migration ? has_name(next, old.name)
                                          : loading::share_a_name(old, next);
  }

  void compare_objects(const std::string& where, const std::string& prefix, const ObjectDef& old,
                       const ObjectDef& next) {
    if (!compared_.emplace(&old, &next).second) return;
    note_value(where, "type's name", old.name, next.name);
    if (old.is_struct &&
        (old.struct_bytes != next.struct_bytes || old.struct_alignment != next.struct_alignment ||
         old.fields.size() != next.fields.size())) {
      refuse(where, fmt::format("changed the layout of struct {}; leave that as it is, and add a "
                                "field of a new struct",
                                short_name(old.name)));
      return;
    }
    for (const FieldDef& field : old.fields) {
      // It stands or falls with its union.
      if (field.union_field != nullptr) continue;
      if (field.id < next.fields.size() && follows(field, next.fields[field.id])) {
        compare_fields(prefix, field, next.fields[field.id]);
      } else {
        refuse(prefix + field.name, fate_of(field, old, next));
      }
    }
    for (const FieldDef& field : next.fields) {
      if (field.id >= old.fields.size()) note_new_field(prefix, field, old, next);
    }
  }

  static std::string fate_of(const FieldDef& field, const ObjectDef& old, const ObjectDef& next) {
    const auto moved = std::ranges::find_if(
        next.fields, [&](const FieldDef& other) { return has_name(other, field.name); });
    if (moved != next.fields.end() && moved->copied_from != nullptr &&
        moved->copied_from->id == field.id) {
      return fmt::format(R"(gives its name to its copy; add (renamed_from: "{}") to {})",
                         field.name, moved->copied_from->name);
    }
    if (moved != next.fields.end()) {
      return fmt::format(
          "moved from id {} to id {}; fields keep their order, and new ones go at "
          "the end",
          field.id, moved->id);
    }
    if (field.id >= next.fields.size() || find_named(old.fields, next.fields[field.id].name)) {
      return "was removed; mark it deprecated instead";
    }
    const std::string& name = next.fields[field.id].name;
    if (has_name(field, name)) {
      return fmt::format(R"(has its former name {} again; use the new name or, to rename it back, )"
                         R"(add (renamed_from: "{}"))",
                         name, field.name);
    }
    return fmt::format(R"(was renamed to, or replaced by, {0}; give {0} (renamed_from: "{1}"), or )"
                       "keep {1} as deprecated and add {0} at the end",
                       name, field.name);
  }

  void note_new_field(const std::string& prefix, const FieldDef& field, const ObjectDef& old,
                      const ObjectDef& next) {
    if (field.union_field != nullptr) return;
    const std::string where = prefix + field.name;
    const auto stays = [&](const std::string& name) {
      return find_named(old.fields, name) != nullptr && find_named(next.fields, name) != nullptr;
    };
    if (field.required) {
      refuse(where, "is new and required, but stored rows lack it; take \"required\" away");
    } else if (purpose_ == Purpose::migration && std::ranges::any_of(field.other_names, stays)) {
      refuse(where,
             R"(is renamed from a field that is still there; rename that field where it stands, )"
             R"(or use "copied_from")");
    } else if (field.copied_from == nullptr) {
      note(where, "is added");
    } else {
      note(where, fmt::format("is added as {}, with the values of {}", type_name(field),
                              field.copied_from->name));
      if (field.copied_from->id >= old.fields.size()) return;
      const FieldDef& source = old.fields[field.copied_from->id];
      if (source.time_places && field.time_places && source.time_places != field.time_places) {
        slip(where,
             fmt::format(
                 R"(would read the numbers of {} in another time unit; give it (time: "{}"))",
                 source.name, time_unit_of(source)));
      }
      if (first_copy.empty()) {
        first_copy = fmt::format("{}{} was replaced by {}, which is {}", prefix, source.name,
                                 field.name, type_name(field));
      }
    }
  }

  // What would make the bytes of one mean something else in the other. Empty if nothing.
  static std::string change_of_type(const FieldDef& old, const FieldDef& next) {
    if (old.enumeration != nullptr && next.enumeration != nullptr && old.kind != next.kind) {
      return "changed the underlying type of enum " + old.enumeration->name;
    }
    if (old.kind != next.kind || old.vector != next.vector ||
        old.array_length != next.array_length || next.union_field != nullptr ||
        (old.enumeration == nullptr) != (next.enumeration == nullptr)) {
      return old.object != nullptr && type_name(old) == type_name(next)
                 ? "changed its type between a table and a struct"
                 : fmt::format("changed its type from {} to {}", type_name(old), type_name(next));
    }
    if (old.json != next.json) return next.json ? "became json" : "is no longer json";
    return {};
  }

  static std::string change_of_absence(const FieldDef& old, const FieldDef& next) {
    if (old.optional != next.optional) {
      return next.optional ? "became optional" : "is no longer optional";
    }
    if (old.default_bits != next.default_bits || old.default_text != next.default_text) {
      return "changed its default, which stored rows rely on";
    }
    return next.required && !old.required ? "became required, but stored rows may lack it" : "";
  }

  std::string way_to_change_type(const FieldDef& old, const FieldDef& next) const {
    if (std::ranges::any_of(primary_key_,
                            [&](const FieldPath& part) { return &part.leaf() == &old; })) {
      return "a primary key cannot change, so copy the rows to a new table";
    }
    return "keep it as it was, deprecated, and add a new field " +
           (loading::can_be_copied(old, next)
                ? fmt::format(R"(with (copied_from: "{}"))", next.name)
                : "that you fill");
  }

  void compare_fields(const std::string& prefix, const FieldDef& old, const FieldDef& next) {
    const std::string where = prefix + next.name;
    if (old.name != next.name) note(prefix + old.name, "is renamed to " + next.name);
    if (const std::string change = change_of_type(old, next); !change.empty()) {
      return refuse(where, fmt::format("{}; {}", change, way_to_change_type(old, next)));
    }
    if (const std::string change = change_of_absence(old, next); !change.empty()) {
      refuse(where, change + "; undo that, or add a new field and fill it");
    }
    const auto source_of = [](const FieldDef& field) {
      return field.copied_from != nullptr ? int{field.copied_from->id} : -1;
    };
    if (source_of(old) != source_of(next)) {
      refuse(where, R"(changed its "copied_from", which stored rows rely on; that attribute comes )"
                    "with a new field, and stays");
    }
    note_mark(where, "required", old.required, next.required && old.required);
    note_mark(where, "deprecated", old.deprecated, next.deprecated);
    note_mark(where, "secret", old.secret, next.secret);
    if (old.secret && !next.secret) count_as_loss();
    if (old.secret && !next.secret && next.deprecated && !old.deprecated) {
      slip(where, R"(loses its "secret" mark as it is deprecated, which would show its stored )"
                  "values; write (deprecated, secret)");
    }
    note_mark(where, "marked event_omit", old.event_omit, next.event_omit);
    if (purpose_ == Purpose::migration && old.time_places && next.time_places &&
        old.time_places != next.time_places) {
      refuse(where,
             R"(changed its time unit, which stored numbers rely on; if the unit was wrong, )"
             R"(take "time" away in one migration, and add it in the next)");
    }
    note_value(where, "time unit", time_unit_of(old), time_unit_of(next));
    if (old.enumeration != nullptr) compare_enums(where, *old.enumeration, *next.enumeration);
    if (old.object != nullptr) compare_objects(where, where + ".", *old.object, *next.object);
    if (old.kind == Kind::choice) compare_unions(where, old, next);
  }

  void compare_unions(const std::string& where, const FieldDef& old, const FieldDef& next) {
    compare_enums(where, *old.type_field->enumeration, *next.type_field->enumeration);
    for (const FieldDef& member : old.members) {
      if (const FieldDef* next_member = detail::member_of(next, member.member_number)) {
        const std::string at = fmt::format("{}({})", where, short_name(member.object->name));
        compare_objects(at, at + ".", *member.object, *next_member->object);
      } else {
        refuse(where, fmt::format("has lost its member {}; keep it, and add new ones at the end",
                                  short_name(member.object->name)));
      }
    }
  }

  void compare_enums(const std::string& where, const EnumDef& old, const EnumDef& next) {
    if (!compared_.emplace(&old, &next).second) return;
    note_value(where, "type's name", old.name, next.name);
    if (old.bit_flags != next.bit_flags) {
      refuse(where,
             "changed bit_flags on enum " + old.name + "; add a field of a new enum instead");
    }
    const std::string prefix = fmt::format("{}, enum value {}.", where, short_name(old.name));
    const auto numbered = [](const EnumDef& enumeration, std::int64_t value) {
      const auto member = std::ranges::find(enumeration.members, value, &EnumDef::Member::value);
      return member != enumeration.members.end() ? &*member : nullptr;
    };
    for (const EnumDef::Member& member : old.members) {
      const EnumDef::Member* namesake = find_named(next.members, member.name);
      if (namesake != nullptr && namesake->value == member.value) continue;
      const EnumDef::Member* successor = numbered(next, member.value);
      if (namesake != nullptr) {
        refuse(prefix + member.name,
               "changed its number; values keep their numbers, and new ones go at the end");
      } else if (successor == nullptr) {
        refuse(prefix + member.name, "was removed; keep it, under another name if you like");
      } else {
        note(prefix + member.name, "is renamed to " + successor->name);
      }
    }
    for (const EnumDef::Member& member : next.members) {
      if (numbered(old, member.value) == nullptr) note(prefix + member.name, "is added");
      const auto bearer = std::ranges::find_if(
          old.members, [&](const EnumDef::Member& other) { return has_name(other, member.name); });
      if (bearer != old.members.end() && bearer->value != member.value &&
          find_named(old.members, member.name) == nullptr) {
        slip(prefix + member.name,
             fmt::format(
                 "takes a former name of {}, which history still goes by; choose another name",
                 bearer->name));
      }
    }
  }

  Purpose purpose_;
  /// That of the old table that is being compared.
  std::span<const FieldPath> primary_key_;
  std::set<std::pair<const void*, const void*>> compared_;
};

}  // namespace

bool detail::same_fields(std::span<const FieldPath> left, std::span<const FieldPath> right) {
  return std::ranges::equal(left, right, [](const FieldPath& one, const FieldPath& other) {
    return std::ranges::equal(one.steps, other.steps, {}, &FieldDef::id, &FieldDef::id);
  });
}

detail::Differences detail::differences(const Schema& old, const Schema& next) {
  Comparison comparison(Comparison::Purpose::migration);
  comparison.compare_schemas(old, next);
  return std::move(comparison.found);
}

detail::TableFit detail::fit_of(const TableDef& table, const TableDef& stored) {
  Comparison as_newer(Comparison::Purpose::access);
  as_newer.compare_tables(stored, table);
  Comparison as_older(Comparison::Purpose::access);
  as_older.compare_tables(table, stored);
  TableFit fit{{},
               !as_newer.found.obstacles.empty(),
               !as_older.found.obstacles.empty(),
               std::move(as_older.first_copy)};
  if (fit.is_older && fit.is_newer) fit.obstacles = std::move(as_newer.found.obstacles);
  return fit;
}

std::vector<std::string> Schema::obstacles_to(const Schema& next, bool allow_drop) const {
  detail::Differences found = detail::differences(*this, next);
  found.obstacles.insert(found.obstacles.end(), found.slips.begin(), found.slips.end());
  if (allow_drop) return std::move(found.obstacles);
  for (const std::string& drop : found.drops) {
    found.obstacles.push_back(
        drop + R"(, since the schema leaves it out; put it back, give its new name )"
               R"("renamed_from", or allow that with --allow-drop (allow_drop in the library))");
  }
  return std::move(found.obstacles);
}

std::vector<std::string> Schema::changes_to(const Schema& next) const {
  return detail::differences(*this, next).changes;
}

}  // namespace wakedb
