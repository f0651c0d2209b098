#include "report/chart.h"

#include <fmt/format.h>

#include <algorithm>

namespace wakedb::bench {
namespace {

// In pixels.
constexpr int margin = 28;
constexpr int heading_height = 92;
constexpr int panel_width = 310;
constexpr int panel_gap = 30;
constexpr int panel_title_height = 18;
constexpr int bar_pitch = 19;
constexpr int label_width = 104;
constexpr int longest_bar = 160;

constexpr std::size_t panels_across = 3;

constexpr const char* style = R"(<style>
text { font: 12px system-ui, 'Segoe UI', Helvetica, Arial, sans-serif; fill: #57606a; }
.heading { font-size: 20px; font-weight: 600; fill: #1f2328; }
.title { font-size: 13px; font-weight: 600; fill: #1f2328; }
.unit { font-size: 11px; text-anchor: end; }
.own text { font-weight: 600; fill: #0b5cad; }
.own rect { fill: #2b83de; }
.rival rect { fill: #c0c8d1; }
.rule { stroke: #d8dee4; }
.spread { stroke: #1f2328; stroke-opacity: 0.6; fill: none; }
</style>
)";

struct Bar {
  std::string label;
  Spread spread;
};

struct Panel {
  std::string subject;
  Quantity quantity;
  /// The subject's comes first.
  std::vector<Bar> bars;
};

std::string escaped(const std::string& text) {
  std::string safe;
  for (const char c : text) safe += c == '<' ? "&lt;" : c == '&' ? "&amp;" : std::string(1, c);
  return safe;
}

std::string text_at(double x, int y, const char* kind, const std::string& text) {
  return fmt::format(R"(<text x="{:.1f}" y="{}" class="{}">{}</text>)", x, y, kind, escaped(text));
}

std::vector<Panel> panels_for(const std::vector<Target>& targets, const Results& results) {
  std::vector<Panel> panels;
  for (const Target& target : targets) {
    const auto add_bar = [&](const std::string& name) {
      const auto spread = results.spread(name, target.quantity.figure);
      if (spread) panels.back().bars.push_back({label_beside(name, target.subject), *spread});
    };
    if (!results.spread(target.subject, target.quantity.figure)) continue;
    if (panels.empty() || panels.back().subject != target.subject) {
      panels.push_back({target.subject, target.quantity, {}});
      add_bar(target.subject);
    }
    for (const std::string& rival : target.rival_names()) add_bar(rival);
  }
  return panels;
}

std::string draw_bar(const Bar& bar, bool own, int y, double scale) {
  const double low = label_width + bar.spread.lowest * scale;
  const double high = label_width + bar.spread.highest * scale;
  return fmt::format(R"svg(<g class="{}" transform="translate(0 {})">{})svg"
                     R"(<rect x="{}" width="{:.1f}" height="14" rx="2"/>)"
                     R"(<path class="spread" d="M{:.1f} 4v6m0-3H{:.1f}m0-3v6"/>{}</g>)"
                     "\n",
                     own ? "own" : "rival", y, text_at(0, 11, "label", bar.label), label_width,
                     bar.spread.median * scale, low, high,
                     text_at(high + 6, 11, "value", brief(bar.spread.median)));
}

int height_of(const Panel& panel) {
  return panel_title_height + bar_pitch * static_cast<int>(panel.bars.size());
}

std::string draw_panel(const Panel& panel, int x, int y) {
  double highest = 0;
  for (const Bar& bar : panel.bars) highest = std::max(highest, bar.spread.highest);
  const Quantity& quantity = panel.quantity;

  std::string svg = fmt::format("<g transform=\"translate({} {})\">\n", x, y);
  svg += text_at(0, 0, "title", workload_of(panel.subject));
  svg += text_at(panel_width, 0, "unit",
                 quantity.label + (quantity.less_is_better ? ", less is better" : ""));
  svg += fmt::format("<path class=\"rule\" d=\"M0 7.5h{}\"/>\n", panel_width);
  int bar_y = panel_title_height;
  for (const Bar& bar : panel.bars) {
    svg += draw_bar(bar, &bar == panel.bars.data(), bar_y, longest_bar / highest);
    bar_y += bar_pitch;
  }
  return svg + "</g>\n";
}

}  // namespace

std::string svg_chart(const std::vector<Target>& targets, const Results& results,
                      const std::string& caption) {
  const std::vector<Panel> panels = panels_for(targets, results);
  std::string body = text_at(margin, 40, "heading", "wakedb beside its peers");
  body += text_at(margin, 60, "caption", caption) + "\n";
  int y = heading_height;
  int next_y = y;
  for (std::size_t i = 0; i < panels.size(); ++i) {
    const int column = static_cast<int>(i % panels_across);
    if (column == 0) y = next_y;
    body += draw_panel(panels[i], margin + column * (panel_width + panel_gap), y);
    next_y = std::max(next_y, y + height_of(panels[i]) + panel_gap);
  }
  const int width =
      2 * margin + static_cast<int>(panels_across) * (panel_width + panel_gap) - panel_gap;
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}">)"
      "\n{2}"
      R"(<rect width="100%" height="100%" rx="8" fill="#fff"/>)"
      "\n{3}</svg>\n",
      width, next_y, style, body);
}

}  // namespace wakedb::bench
