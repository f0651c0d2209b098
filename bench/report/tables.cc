#include "report/tables.h"

#include <fmt/format.h>

#include <algorithm>

namespace wakedb::bench {
namespace {

using Cells = std::vector<std::string>;

std::size_t width_of(const std::string& text) {
  const auto begins_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  return static_cast<std::size_t>(std::ranges::count_if(text, begins_character));
}

/// The first row holds the headings. With no other, there is no section.
std::string section(const std::string& title, std::vector<Cells> rows) {
  if (rows.size() < 2) return "";
  std::vector<std::size_t> widths(rows[0].size(), 3);
  for (const Cells& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  Cells rule;
  for (const std::size_t width : widths) rule.emplace_back(width, '-');
  for (std::size_t i = 1; i < rule.size(); ++i) rule[i].back() = ':';
  rows.insert(rows.begin() + 1, rule);

  std::string text = fmt::format("\n### {}\n\n", title);
  for (const Cells& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      text += fmt::format("| {} ", i == 0 ? row[i] + padding : padding + row[i]);
    }
    text += "|\n";
  }
  return text;
}

std::string cell(const std::optional<Spread>& spread) {
  if (!spread) return "";
  if (spread->lowest == spread->highest) return brief(spread->median);
  return fmt::format("{} ({}-{})", brief(spread->median), brief(spread->lowest),
                     brief(spread->highest));
}

std::string cell(std::optional<double> bound, const Quantity& quantity) {
  return bound ? fmt::format("{} {}", quantity.less_is_better ? "≤" : "≥", *bound) : "";
}

std::string cell(Verdict verdict) {
  switch (verdict) {
    case Verdict::missed:
      return "**missed**";
    case Verdict::open:
      return "a peer not run";
    case Verdict::below_aim:
      return "below aim";
    case Verdict::met:
      return "met";
    case Verdict::aim_met:
      return "aim met";
  }
  return "";
}

std::string targets_section(const std::string& title, const std::vector<Target>& targets,
                            const Results& results) {
  std::vector<Cells> rows{
      {"Workload", "wakedb", "Against", "Its figure", "Ratio", "Must", "Aim", "Target"}};
  for (const Target& target : targets) {
    const auto standing = results.standing(target);
    if (!standing) continue;
    const Quantity& quantity = target.quantity;
    std::string name = fmt::format("`{}`", workload_of(target.subject));
    if (quantity.figure != figure::rate) name += ", " + quantity.label;
    const bool alone = target.rivals.empty();
    rows.push_back(
        {name, cell(standing->own), alone ? "" : label_beside(standing->rival, target.subject),
         alone ? "" : cell(standing->rivals), alone ? "" : brief(standing->value),
         cell(target.must, quantity), cell(target.aim, quantity), cell(standing->verdict)});
  }
  return section(title, rows);
}

/// A row for each workload that a speed target names, and a column for each engine.
std::string rates_section(const Plan& plan, const Results& results) {
  const Cells engines{"wakedb", "sqlite", "rocksdb", "lmdb", "limit"};
  std::vector<Cells> rows{{"Workload"}};
  for (const std::string& engine : engines) rows[0].push_back(label_beside("/" + engine, ""));
  for (const Target& target : plan.speed) {
    if (target.quantity.figure != figure::rate) continue;
    const std::string workload = workload_of(target.subject);
    Cells row{fmt::format("`{}`", workload)};
    for (const std::string& engine : engines) {
      row.push_back(cell(results.spread(fmt::format("{}/{}", workload, engine), figure::rate)));
    }
    const bool has_figure = std::ranges::count(row, "") < std::ssize(engines);
    if (has_figure && row != rows.back()) rows.push_back(row);
  }
  return section("Items a second", rows);
}

std::string comparison_section(const Comparison& comparison, const Results& results) {
  std::vector<Cells> rows{{"Benchmark"}};
  for (const Quantity& column : comparison.columns) rows[0].push_back(column.label);
  for (const std::string& benchmark : comparison.benchmarks) {
    if (!results.spread(benchmark, figure::rate)) continue;
    Cells& row = rows.emplace_back(Cells{fmt::format("`{}`", benchmark)});
    for (const Quantity& column : comparison.columns) {
      row.push_back(cell(results.spread(benchmark, column.figure)));
    }
  }
  return section(comparison.title, rows);
}

}  // namespace

std::string markdown_tables(const Plan& plan, const Results& results) {
  std::string text = rates_section(plan, results);
  text += targets_section("Targets for speed", plan.speed, results);
  text += targets_section("Targets for latency and memory", plan.latency_and_memory, results);
  text += targets_section("Targets for keeping history", plan.history, results);
  for (const Comparison& comparison : plan.comparisons) {
    text += comparison_section(comparison, results);
  }
  return text;
}

}  // namespace wakedb::bench
