#include "change_output.h"

#include <fmt/format.h>
#include <wakedb/json.h>

#include <algorithm>

#include "inspect/alignment.h"
#include "inspect/field_diff.h"
#include "program/json_parts.h"
#include "program/terminal_text.h"
#include "program/text_parts.h"

namespace wakedb::cli {
namespace {

using program::Output;
using program::Style;

constexpr std::size_t widest_aligned_path = 44;
constexpr std::size_t context_lines = 2;
constexpr std::size_t context_bytes = 24;
constexpr std::size_t longest_value_columns = 1000;

void print_side(Output& output, char sign, std::string_view label, std::string_view value,
                std::string_view remark = {}) {
  std::string shown = program::clipped(value, longest_value_columns);
  if (shown.ends_with("…") && program::display_width(value) > longest_value_columns) {
    shown += fmt::format(" ({} bytes; --json shows all)", value.size());
  }
  const Style style = sign == '-' ? Style::red : sign == '+' ? Style::green : Style::faint;
  output.line(output.styled(style, fmt::format("    {} {}{}", sign, label, shown)) +
              output.styled(Style::faint, remark));
}

/// `text` without the ends that it shares with its counterpart, except for `context` bytes of each.
std::string_view differing_part(std::string_view text, inspect::SharedEnds shared,
                                std::size_t context) {
  const auto is_within_character = [&](std::size_t at) {
    return at < text.size() && (text[at] & 0xC0) == 0x80;
  };
  std::size_t begin = shared.head > 2 * context ? shared.head - context : 0;
  std::size_t end = text.size() - (shared.tail > 2 * context ? shared.tail - context : 0);
  while (begin > 0 && is_within_character(begin)) --begin;
  while (is_within_character(end)) ++end;
  return text.substr(begin, end - begin);
}

std::string around_difference(std::string_view text, inspect::SharedEnds shared) {
  const std::string_view part = differing_part(text, shared, context_bytes);
  return fmt::format("{}{}{}", part.begin() > text.begin() ? "…" : "", part,
                     part.end() < text.end() ? "…" : "");
}

void print_sides(Output& output, std::string_view label, std::optional<std::string_view> before,
                 std::optional<std::string_view> after) {
  if (!before || !after)
    return print_side(output, before ? '-' : '+', label, before ? *before : *after);
  const inspect::SharedEnds shared = inspect::shared_ends(*before, *after);
  const bool is_long = label.size() + std::max(before->size(), after->size()) > output.columns();
  const auto shown = [&](std::string_view text) {
    return is_long ? around_difference(text, shared) : std::string(text);
  };
  const bool are_alike =
      *before != *after &&
      program::may_look_alike(program::clipped(shown(*before), longest_value_columns),
                              program::clipped(shown(*after), longest_value_columns));
  const auto remark = [&](std::string_view text) {
    constexpr std::size_t most_listed = 6;
    const std::string_view part = differing_part(text, shared, 0);
    if (!are_alike || part.empty()) return std::string();
    return fmt::format("  (with {})", program::code_points(part, most_listed));
  };
  print_side(output, '-', label, shown(*before), remark(*before));
  print_side(output, '+', label, shown(*after), remark(*after));
}

// Prints a change to text of several lines as a diff of those lines. False for any other change.
bool print_lines(Output& output, const inspect::FieldChange& change) {
  const auto is_text = [](const std::string& json) { return json.empty() || json[0] == '"'; };
  if (!is_text(change.before) || !is_text(change.after)) return false;
  const std::string before = change.before.empty() ? "" : program::json_unquoted(change.before);
  const std::string after = change.after.empty() ? "" : program::json_unquoted(change.after);
  using Lines = std::vector<std::string_view>;
  const Lines old = change.before.empty() ? Lines() : program::split(before, '\n');
  const Lines next = change.after.empty() ? Lines() : program::split(after, '\n');
  if (old == next || std::max(old.size(), next.size()) < 2) return false;

  const std::vector<inspect::AlignedPair> pairs = inspect::align(old, next);
  const auto differs = [&](const inspect::AlignedPair& pair) {
    return !pair.before || !pair.after || old[*pair.before] != next[*pair.after];
  };
  const auto line_of = [](const Lines& lines, std::optional<std::size_t> at) {
    return at ? std::optional(lines[*at]) : std::nullopt;
  };
  print_side(output, old.empty() ? '+' : next.empty() ? '-' : ' ', change.path, "");
  bool skipping = false;
  for (std::size_t at = 0; at < pairs.size(); ++at) {
    const std::size_t first = at - std::min(at, context_lines);
    const std::size_t end = std::min(pairs.size(), at + context_lines + 1);
    const bool is_near = std::ranges::any_of(std::span(pairs).subspan(first, end - first), differs);
    if (differs(pairs[at])) {
      print_sides(output, "  | ", line_of(old, pairs[at].before), line_of(next, pairs[at].after));
    } else if (is_near) {
      print_side(output, ' ', "  | ", next[*pairs[at].after]);
    } else if (!skipping) {
      print_side(output, ' ', "  …", "");
    }
    skipping = !is_near;
  }
  return true;
}

}  // namespace

void print_change(Output& output, const Change& change, Hide hide) {
  const std::string row = fmt::format("{} {}", change.table().name, key_text(change.row()));
  output.line(fmt::format(
      "  {} {}{}", to_string(change.op()), output.styled(Style::bold, row),
      change.past_erased() ? output.styled(Style::faint, "  (its past was erased)") : ""));

  const std::vector<inspect::FieldChange> fields =
      inspect::diff_fields(change.before(), change.after(), hide);
  std::size_t width = 0;
  for (const inspect::FieldChange& field : fields) {
    const std::size_t needed = program::display_width(field.path);
    if (needed <= widest_aligned_path) width = std::max(width, needed);
  }
  const auto side = [](const std::string& json) {
    return json.empty() ? std::nullopt : std::optional<std::string_view>(json);
  };
  for (const inspect::FieldChange& field : fields) {
    if (print_lines(output, field)) continue;
    const std::size_t padding = width - std::min(width, program::display_width(field.path));
    const std::string label = field.path + std::string(padding + 2, ' ');
    if (field.reordered) {
      print_side(output, ' ', label, "(the same members in another order)");
    } else if (field.before.empty() && field.after.empty()) {
      print_side(output, ' ', label, "(the same value, stored in another way)");
    } else {
      print_sides(output, label, side(field.before), side(field.after));
    }
  }
}

}  // namespace wakedb::cli
