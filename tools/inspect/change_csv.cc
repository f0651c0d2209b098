#include "inspect/change_csv.h"

#include <fmt/format.h>
#include <wakedb/json.h>

#include "inspect/field_diff.h"
#include "program/csv.h"

namespace wakedb::inspect {
namespace {

using program::CsvLine;

std::string header_after(std::vector<std::string> names) {
  names.insert(names.end(), {"table", "op", "key", "field", "before", "after"});
  return program::csv_header(names);
}

/// `start` has the cells that come before the change's own.
void write_fields(CsvLine start, const Change& change, Hide hide, const LineSink& write) {
  start.add_text(change.table().name);
  start.add_text(to_string(change.op()));
  start.add_text(key_text(change.row()));
  for (const FieldChange& field : diff_fields(change.before(), change.after(), hide)) {
    CsvLine line = start;
    line.add_text(field.path);
    line.add_json(field.before);
    line.add_json(field.after);
    write(line.text());
  }
}

CsvLine transaction_cells(const Transaction& transaction) {
  CsvLine cells;
  cells.add_bare(std::to_string(transaction.revision()));
  cells.add_text(to_string(transaction.time()));
  for (const std::string_view text :
       {transaction.type(), transaction.actor(), transaction.reason()}) {
    cells.add_text(text);
  }
  return cells;
}

}  // namespace

std::string change_csv_header() { return header_after({}); }

void write_change_csv(const Change& change, Hide hide, const LineSink& write) {
  write_fields({}, change, hide, write);
}

std::string transaction_csv_header() {
  return header_after({"revision", "time", "type", "actor", "reason"});
}

void write_transaction_csv(const LogEntry& entry, Hide hide, const LineSink& write) {
  const CsvLine start = transaction_cells(entry.transaction);
  for (const Change& change : entry.changes) write_fields(start, change, hide, write);
  write_remarks_csv(entry, write);
}

void write_change_csv(const Transaction& transaction, const Change& change, Hide hide,
                      const LineSink& write) {
  write_fields(transaction_cells(transaction), change, hide, write);
}

void write_remarks_csv(const LogEntry& entry, const LineSink& write) {
  const Transaction& transaction = entry.transaction;
  const auto write_remark = [&](std::string_view table, std::string_view op,
                                std::string_view what) {
    CsvLine line = transaction_cells(transaction);
    for (const std::string_view cell : {table, op, {}, {}, {}, what}) {
      cell.empty() ? line.add_bare({}) : line.add_text(cell);
    }
    write(line.text());
  };

  for (const TableDef* table : entry.erased_changes) write_remark(table->name, "erased", {});
  if (transaction.has_expired_changes()) write_remark({}, "expired", {});
  if (transaction.is_erasure()) write_remark({}, "forget", {});
  if (transaction.is_migration()) {
    write_remark({}, "migration", fmt::format("{}", fmt::join(entry.schema_changes, "; ")));
  }
}

}  // namespace wakedb::inspect
