#include "txn/schema_fit.h"

#include <fmt/format.h>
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

[[noreturn]] void refuse(const Schema& stored, const Schema& given, std::string_view database) {
  std::vector<std::string> tables;
  bool shares_a_table = false;
  for (const TableDef& table : stored.tables()) {
    tables.push_back(in_quotes(table.name));
    shares_a_table = shares_a_table || given.find_table(table.name) != nullptr;
  }
  if (!shares_a_table) {
    throw Error(ErrorCode::schema_mismatch,
                fmt::format("{} seems to be another program's: it has none of this schema's "
                            "tables, but has {}",
                            database, as_list(tables, ", ")));
  }
  std::string message = fmt::format("this schema would misread what {} holds: {}", database,
                                    as_list(stored.obstacles_to(given), "; "));
  if (given.obstacles_to(stored).empty()) {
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

void check_can_follow(const Schema& stored, const Schema& next, std::string_view database) {
  if (!stored.obstacles_to(next).empty()) refuse(stored, next, database);
}

bool is_older(const Schema& program, const Schema& stored, std::string_view database) {
  if (stored.obstacles_to(program).empty()) return false;
  if (!program.obstacles_to(stored).empty()) refuse(stored, program, database);
  return true;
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
