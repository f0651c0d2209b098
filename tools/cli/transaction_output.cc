#include "transaction_output.h"

#include <fmt/format.h>
#include <wakedb/json.h>

#include "change_output.h"
#include "program/terminal_text.h"

namespace wakedb::cli {
namespace {

using program::Output;
using program::Style;

std::string transaction_json(const LogEntry& entry, Hide hide) {
  std::string out = '{' + transaction_members(entry) + R"(,"changes":[)";
  for (const Change& change : entry.changes) {
    if (&change != entry.changes.data()) out += ',';
    append_json(out, change, hide);
  }
  out += "]}";
  return out;
}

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

std::string transaction_members(const LogEntry& entry) {
  const Transaction& transaction = entry.transaction;
  std::string out = fmt::format(R"("revision":{},"time":"{}","type":)", transaction.revision(),
                                to_string(transaction.time()));
  append_json_string(out, transaction.type());
  out += R"(,"actor":)";
  append_json_string(out, transaction.actor());
  out += R"(,"reason":)";
  append_json_string(out, transaction.reason());
  if (const auto index = transaction.index()) out += fmt::format(R"(,"index":{})", *index);
  if (transaction.is_migration()) {
    out += R"(,"migration":true,)" + schema_changes_json(entry.schema_changes);
  }
  return out;
}

void print_transaction(Output& output, const LogEntry& entry, Hide hide) {
  if (!output.for_people()) return output.line(transaction_json(entry, hide));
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

std::string schema_changes_json(const std::vector<std::string>& sentences) {
  std::string out = R"("schema_changes":[)";
  for (const std::string& sentence : sentences) {
    if (&sentence != sentences.data()) out += ',';
    append_json_string(out, sentence);
  }
  return out + ']';
}

}  // namespace wakedb::cli
