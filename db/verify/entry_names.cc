#include "verify/entry_names.h"

#include <fmt/format.h>
#include <wakedb/detail/in_quotes.h>

#include "migrate/record_check.h"
#include "os/attempt.h"
#include "txn/row_cursors.h"

namespace wakedb::detail {
namespace {

/// Keys cannot be decoded, so this looks for a row that has this one.
std::string name_row(HeldDatabase& database, const StoredTable& table, std::string_view body,
                     std::string_view suspect) {
  const std::string key = make_key(table.space, body);
  std::string name;
  attempt([&] {
    database.for_each_change(database.start().end, database.state().head.end,
                             [&](const HeldDatabase::LoggedChange& change) {
                               if (name.empty() && change.key == key) name = row_name(change.row);
                             });
    if (!name.empty()) return;
    const RowBuffer row(
        *table.definition,
        suspect.empty() ? database.state().view.find(key).value_or(Entry()).data : suspect);
    verify_row(row.row());
    name = row_name(row.row());
  });
  // The key's bytes are not shown: damage may have moved them here from an index of a secret.
  return !name.empty()
             ? name
             : fmt::format("a row of table \"{}\" whose key is unreadable", table.definition->name);
}

std::string name_entry(HeldDatabase& database, std::string_view key, std::string_view row,
                       bool key_is_trusted) {
  const Space space = space_of(key);
  for (const StoredTable& table : database.state().catalog->tables_in_history()) {
    if (space == table.space) return name_row(database, table, body_of(key), row);
    if (space == spaces::tombstones_of(table.space)) {
      return "the trace of the deletion of " + name_row(database, table, body_of(key), {});
    }
    for (const IndexDef& index : table.definition->indexes) {
      if (space != table.index_spaces[index.ordinal]) continue;
      std::string owner = fmt::format("table \"{}\"", table.definition->name);
      attempt([&] { owner = name_row(database, table, primary_key_in(key, index), {}); });
      return fmt::format("the value in secondary index \"{}\" of {}", index.name, owner);
    }
  }
  const std::string text =
      in_quotes(key_is_trusted ? body_of(key).substr(0, body_of(key).find('\0')) : "?");
  switch (space) {
    case spaces::head:
      return "their summary of the log";
    case spaces::schemas:
    case spaces::marks:
      if (key.size() < sizeof(Space) + sizeof(Revision)) break;
      return fmt::format("the {} of revision {}",
                         space == spaces::marks ? "location in the log" : "schema",
                         revision_in(key));
    case spaces::leaps:
      return "the trace of a leap of the clock";
    case spaces::consumers:
      return fmt::format("the position of consumer {}", text);
    case spaces::notes:
      return fmt::format("a note of consumer {}", text);
    case spaces::shared:
    case spaces::unshared:
      return "a value that tells which consumers go to replicas";
    case spaces::settings:
      return fmt::format("the setting {}", text);
    default:
      break;
  }
  return "a stored value of no known table";
}

}  // namespace

void report_entry(HeldDatabase& database, std::string_view key, std::string_view row,
                  std::string_view fault) {
  report_damaged_tables(fmt::format("the tables are damaged: {} {}",
                                    name_entry(database, key, row, !database.damaged_entry()),
                                    fault));
}

void report_any_damaged_entry(HeldDatabase& database) {
  const auto& entry = database.damaged_entry();
  if (!entry) return;
  report_entry(database, entry->key, unchecked_row_in(entry->value),
               fmt::format("fails its checksum, at byte {} of {}", entry->file_offset,
                           database.engine().location() / names::tables));
}

}  // namespace wakedb::detail
