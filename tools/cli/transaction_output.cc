#include "transaction_output.h"

#include <fmt/core.h>
#include <wakedb/json.h>

#include <algorithm>

#include "field_texts.h"
#include "program/terminal_text.h"
#include "time_text.h"

namespace wakedb::cli {
namespace {

using program::Output;
using program::Style;

void append_change_json(std::string& out, const Change& change, Hide hide) {
  const auto append_image = [&](std::string_view name, const std::optional<Row>& image) {
    out += fmt::format(R"(,"{}":)", name);
    if (image) return append_json(out, *image, hide);
    out += "null";
  };
  out += R"({"table":)";
  append_json_string(out, change.table().name);
  out += fmt::format(R"(,"op":"{}","key":)", to_string(change.op()));
  append_json_key(out, change.row());
  append_image("before", change.before());
  append_image("after", change.after());
  if (change.op() == Change::Op::update) {
    out += R"(,"fields":[)";
    for (const FieldDef* field : changed_fields(*change.before(), *change.after())) {
      if (out.back() != '[') out += ',';
      append_json_string(out, field->name);
    }
    out += ']';
  }
  out += '}';
}

std::string transaction_json(const Transaction& transaction, std::span<const Change> changes,
                             Hide hide) {
  std::string out = fmt::format(R"({{"revision":{},"time":"{}","type":)", transaction.revision(),
                                time_text(transaction.time()));
  append_json_string(out, transaction.type());
  out += R"(,"actor":)";
  append_json_string(out, transaction.actor());
  out += R"(,"reason":)";
  append_json_string(out, transaction.reason());
  if (const auto index = transaction.index()) out += fmt::format(R"(,"index":{})", *index);
  if (transaction.is_migration()) out += R"(,"migration":true)";
  out += R"(,"changes":[)";
  for (const Change& change : changes) {
    if (&change != changes.data()) out += ',';
    append_change_json(out, change, hide);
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
  add("", Style::faint, time_text(transaction.time()));
  add("", Style::bold, transaction.is_migration() ? "(new schema)" : transaction.type());
  add("by ", Style::cyan, transaction.actor());
  if (const auto index = transaction.index()) add("index ", Style::plain, std::to_string(*index));
  output.line(line);
  if (!transaction.reason().empty()) {
    output.line("  reason: " + program::printable(transaction.reason()));
  }
}

// The fields that an update changed, or those that an inserted or deleted row shows.
std::vector<const FieldDef*> fields_to_show(const Change& change,
                                            const std::vector<std::string>& texts) {
  if (change.op() == Change::Op::update) return changed_fields(*change.before(), *change.after());
  std::vector<const FieldDef*> fields;
  for (const FieldDef& field : change.table().object->fields) {
    if (!texts[field.id].empty()) fields.push_back(&field);
  }
  return fields;
}

void print_diff(Output& output, const Change& change, Hide hide) {
  const auto texts_of = [&](const std::optional<Row>& image) {
    return image ? field_texts(*image, hide)
                 : std::vector<std::string>(change.table().object->fields.size());
  };
  const std::vector<std::string> before = texts_of(change.before());
  const std::vector<std::string> after = texts_of(change.after());
  const auto fields = fields_to_show(change, change.after() ? after : before);
  std::size_t width = 0;
  for (const FieldDef* field : fields) width = std::max(width, field->name.size());

  const std::string row = fmt::format("{} {}", change.table().name, key_text(change.row()));
  output.line(fmt::format("  {} {}", to_string(change.op()), output.styled(Style::bold, row)));
  for (const FieldDef* field : fields) {
    const auto print_side = [&](char sign, Style style, const std::string& text) {
      if (text.empty()) return;
      output.line(
          output.styled(style, fmt::format("    {} {:{}}  {}", sign, field->name, width, text)));
    };
    print_side('-', Style::red, before[field->id]);
    print_side('+', Style::green, after[field->id]);
  }
}

}  // namespace

void print_transaction(Output& output, const Transaction& transaction,
                       std::span<const Change> changes, Hide hide) {
  if (!output.for_people()) return output.line(transaction_json(transaction, changes, hide));
  print_heading(output, transaction);
  for (const Change& change : changes) print_diff(output, change, hide);
  output.line("");
}

}  // namespace wakedb::cli
