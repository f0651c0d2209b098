#include "txn/schema_fit.h"

#include <fmt/format.h>
#include <wakedb/detail/evolution.h>
#include <wakedb/detail/in_quotes.h>

#include <algorithm>
#include <set>
#include <vector>

namespace wakedb::detail {
namespace {

std::string as_list(const std::vector<std::string>& items, std::string_view separator) {
  constexpr std::size_t most = 20;
  std::string list;
  for (std::size_t i = 0; i < std::min(most, items.size()); ++i) {
    list.append(i == 0 ? "" : separator).append(items[i]);
  }
  if (items.size() > most) list += fmt::format("{}and {} more", separator, items.size() - most);
  return list;
}

bool can_run(const Schema& stored, const Schema& program) {
  return std::ranges::all_of(program.tables(), [&](const TableDef& table) {
    const TableDef* version = version_in(stored, table);
    return version != nullptr && (version->dropped || !fit_of(table, *version).is_newer);
  });
}

/// Empty if the program misses no copy.
std::string first_missed_copy(const Schema& stored, const Schema& program) {
  for (const TableDef& table : program.tables()) {
    const TableDef* version = version_in(stored, table);
    if (version == nullptr || version->dropped) continue;
    if (TableFit fit = fit_of(table, *version); !fit.missed_copy.empty()) {
      return std::move(fit.missed_copy);
    }
  }
  return {};
}

[[noreturn]] void refuse(const Schema& stored, const Schema& given, std::string_view database) {
  check_is_related(stored, given, database);
  std::string message = fmt::format("this schema would misread or lose what {} holds: {}", database,
                                    as_list(stored.obstacles_to(given), ". "));
  if (!differences(stored, given).obstacles.empty() && can_run(stored, given) &&
      first_missed_copy(stored, given).empty()) {
    message +=
        ". The database's schema is the newer of the two, and a program with an older one needs "
        "no migration";
  }
  throw Error(ErrorCode::schema_mismatch, message);
}

/// Adds the path of `field` if `stored` lacks it, or else those of the fields within that it lacks.
void add_new_fields(const std::string& prefix, const FieldDef& field, const ObjectDef& stored,
                    std::set<const ObjectDef*>& seen, std::vector<std::string>& paths) {
  if (field.id >= stored.fields.size()) {
    paths.push_back(in_quotes(prefix + field.name));
  } else if (field.object != nullptr && seen.insert(field.object).second) {
    for (const FieldDef& inner : field.object->fields) {
      add_new_fields(prefix + field.name + ".", inner, *stored.fields[field.id].object, seen,
                     paths);
    }
  }
}

/// The fields that `stored` lacks, of those that a sound row of a newer schema has values in.
std::vector<std::string> new_fields_in(const Row& row, const TableDef& stored) {
  const RowBuffer known_part = redact({&stored, row.bytes}, Hide::nothing);
  std::set<const ObjectDef*> seen;
  std::vector<std::string> paths;
  for (const FieldDef* field : changed_fields(known_part.row(), row)) {
    add_new_fields("", *field, *stored.object, seen, paths);
  }
  return paths;
}

}  // namespace

void check_is_related(const Schema& stored, const Schema& given, std::string_view database) {
  std::vector<std::string> tables;
  bool shares_a_table = false;
  for (const TableDef& table : stored.tables()) {
    tables.push_back(in_quotes(table.name));
    shares_a_table = shares_a_table || version_in(given, table) != nullptr;
  }
  if (!shares_a_table) {
    throw Error(ErrorCode::schema_mismatch,
                fmt::format("{} seems to be another program's: it has none of this schema's "
                            "tables, but has {}",
                            database, as_list(tables, ", ")));
  }
}

void check_can_follow(const Schema& stored, const Schema& next, bool allow_drop,
                      std::string_view database) {
  if (!stored.obstacles_to(next, allow_drop).empty()) refuse(stored, next, database);
}

void check_can_run(const Schema& stored, const Schema& program, std::string_view database) {
  if (!can_run(stored, program)) refuse(stored, program, database);
  const std::string copy = first_missed_copy(stored, program);
  if (copy.empty()) return;
  throw Error(ErrorCode::schema_mismatch,
              fmt::format("this program would misread what {} holds, because {}: build it with the "
                          "database's schema",
                          database, copy));
}

void check_loses_nothing(const Schema& stored, const Schema& program, std::string_view database) {
  Differences found = differences(stored, program);
  // A program that needs no new table, field or value may be one that this database never met.
  if (can_run(stored, program)) {
    found.losses.insert(found.losses.end(), found.dropped_indexes.begin(),
                        found.dropped_indexes.end());
  }
  if (found.losses.empty()) return;
  if (found.drops.size() == stored.tables().size()) refuse(stored, program, database);
  throw Error(ErrorCode::schema_mismatch,
              fmt::format("this program's schema has something new, but migrating {} to it would "
                          "take something away: {}. If that is meant, open with "
                          "Options::allow_drop, or run `wakedb migrate`",
                          database, as_list(found.losses, "; ")));
}

void refuse_misreading(const TableDef& program, const TableDef& stored) {
  throw Error(
      ErrorCode::schema_mismatch,
      fmt::format("this program's schema would misread table {}: {}", in_quotes(stored.name),
                  as_list(fit_of(program, stored).obstacles, ". ")));
}

void demand_migration(const Schema& stored, const Schema& program, std::string_view database) {
  throw Error(ErrorCode::schema_mismatch,
              fmt::format("{} must be migrated to this program's schema, by Options::migrate or "
                          "`wakedb migrate`: {}",
                          database, as_list(stored.changes_to(program), "; ")));
}

void verify_row_as(const Row& row, const TableDef& stored) {
  try {
    verify_row({&stored, row.bytes});
  } catch (const Error& error) {
    if (row.table == &stored) throw;
    verify_row(row);
    const std::vector<std::string> fields = new_fields_in(row, stored);
    const std::string problem = fields.empty()
                                    ? error.what()
                                    : fmt::format("table \"{}\": the database has no field {}",
                                                  stored.name, as_list(fields, " or "));
    throw Error(error.code(),
                problem +
                    "; the row has a newer schema, to which the database must be migrated "
                    "first");
  }
}

}  // namespace wakedb::detail
