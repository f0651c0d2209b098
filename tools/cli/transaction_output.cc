#include "transaction_output.h"

#include <fmt/format.h>

#include <map>

#include "change_output.h"
#include "inspect/transaction_json.h"
#include "program/quantities.h"
#include "program/terminal_text.h"

namespace wakedb::cli {
namespace {

using program::Output;
using program::Style;

std::string_view kind_of_transaction(const Transaction& transaction) {
  if (transaction.is_migration()) return "(new schema)";
  return transaction.is_erasure() ? "(forget)" : transaction.type();
}

void print_heading(Output& output, const Transaction& transaction) {
  std::string line =
      output.styled(Style::yellow, fmt::format("revision {}", transaction.revision()));
  const auto add = [&](std::string_view label, Style style, std::string_view text) {
    if (!text.empty()) line += fmt::format("  {}{}", label, output.styled(style, text));
  };
  add("", Style::faint, to_string(transaction.time()));
  add("", Style::bold, kind_of_transaction(transaction));
  add("by ", Style::cyan, transaction.actor());
  if (const auto index = transaction.index())
    add("caller's index ", Style::plain, std::to_string(*index));
  output.line(line);
  if (const std::vector<Revision> reverts = transaction.reverts(); !reverts.empty()) {
    output.line("  reverts " + revisions_text(reverts));
  }
  if (!transaction.reason().empty()) {
    output.line("  reason: " + program::printable(transaction.reason()));
  }
}

void print_erasure_and_expiry(Output& output, const LogEntry& entry) {
  const auto remark = [&](const std::string& text) {
    output.line("  " + output.styled(Style::faint, text));
  };
  if (const std::size_t rows = entry.transaction.forgotten_rows(); rows > 0) {
    output.line(fmt::format("  erased the past of {}", program::counted(rows, "row")));
  } else if (entry.transaction.is_erasure()) {
    output.line("  erased only old failures of reconcilers");
  }
  std::map<std::string_view, std::size_t> erased;
  for (const TableDef* table : entry.erased_changes) ++erased[table->name];
  for (const auto& [table, count] : erased) {
    remark(fmt::format("(erased: {} to {})", program::counted(count, "change"), table));
  }
  if (entry.transaction.has_expired_changes()) {
    remark("(expired: its changes to tables with a short history)");
  }
}

}  // namespace

void print_transaction(Output& output, const LogEntry& entry, Hide hide) {
  if (!output.for_people()) return output.line(inspect::transaction_json(entry, hide));
  print_heading(output, entry.transaction);
  print_schema_changes(output, entry.schema_changes);
  for (const Change& change : entry.changes) print_change(output, change, hide);
  print_erasure_and_expiry(output, entry);
  output.line("");
}

std::string revisions_text(const std::vector<Revision>& revisions) {
  constexpr std::size_t most_runs = 10;
  std::vector<std::string> runs;
  auto first = revisions.begin();
  while (first != revisions.end() && runs.size() < most_runs) {
    auto last = first;
    while (last + 1 != revisions.end() && last[1] == *last + 1) ++last;
    runs.push_back(last == first ? std::to_string(*first) : fmt::format("{} to {}", *first, *last));
    first = last + 1;
  }
  return fmt::format(
      "revision{} {}{}", revisions.size() == 1 ? "" : "s", fmt::join(runs, ", "),
      first == revisions.end() ? "" : fmt::format(" and {} more", revisions.end() - first));
}

void print_schema_changes(Output& output, const std::vector<std::string>& sentences) {
  for (const std::string& sentence : sentences) {
    output.line("  " + output.styled(Style::green, sentence));
  }
}

}  // namespace wakedb::cli
