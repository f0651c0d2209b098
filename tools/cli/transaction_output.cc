#include "transaction_output.h"

#include <fmt/format.h>

#include "change_output.h"
#include "inspect/transaction_json.h"
#include "program/terminal_text.h"

namespace wakedb::cli {
namespace {

using program::Output;
using program::Style;

void print_heading(Output& output, const Transaction& transaction) {
  std::string line =
      output.styled(Style::yellow, fmt::format("revision {}", transaction.revision()));
  const auto add = [&](std::string_view label, Style style, std::string_view text) {
    if (!text.empty()) line += fmt::format("  {}{}", label, output.styled(style, text));
  };
  add("", Style::faint, to_string(transaction.time()));
  add("", Style::bold, transaction.is_migration() ? "(new schema)" : transaction.type());
  add("by ", Style::cyan, transaction.actor());
  if (const auto index = transaction.index()) add("index ", Style::plain, std::to_string(*index));
  output.line(line);
  if (!transaction.reason().empty()) {
    output.line("  reason: " + program::printable(transaction.reason()));
  }
}

}  // namespace

void print_transaction(Output& output, const LogEntry& entry, Hide hide) {
  if (!output.for_people()) return output.line(inspect::transaction_json(entry, hide));
  print_heading(output, entry.transaction);
  print_schema_changes(output, entry.schema_changes);
  for (const Change& change : entry.changes) print_change(output, change, hide);
  output.line("");
}

void print_schema_changes(Output& output, const std::vector<std::string>& sentences) {
  for (const std::string& sentence : sentences) {
    output.line("  " + output.styled(Style::green, sentence));
  }
}

}  // namespace wakedb::cli
