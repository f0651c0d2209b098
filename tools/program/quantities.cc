#include "program/quantities.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "program/text_parts.h"

namespace wakedb::program {
namespace {

struct Unit {
  std::string_view name;
  double worth;
};

// In milliseconds, largest first.
constexpr std::array<Unit, 7> time_units{
    {{"w", 6048e5}, {"d", 864e5}, {"h", 36e5}, {"m", 6e4}, {"s", 1e3}, {"", 1e3}, {"ms", 1}}};

constexpr std::array<Unit, 14> size_units{{{"", 1},
                                           {"b", 1},
                                           {"kb", 1e3},
                                           {"mb", 1e6},
                                           {"gb", 1e9},
                                           {"tb", 1e12},
                                           {"k", 0x1p10},
                                           {"m", 0x1p20},
                                           {"g", 0x1p30},
                                           {"t", 0x1p40},
                                           {"kib", 0x1p10},
                                           {"mib", 0x1p20},
                                           {"gib", 0x1p30},
                                           {"tib", 0x1p40}}};

std::optional<std::uint64_t> parse_quantity(std::string_view text, std::span<const Unit> units) {
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  std::string_view name(end, text.end());
  if (name.starts_with(' ')) name.remove_prefix(1);
  const auto unit = std::ranges::find(units, name, &Unit::name);
  if (error != std::errc() || unit == units.end()) return std::nullopt;
  const double total = std::round(number * unit->worth);
  if (std::isnan(total) || number < 0 || total > 0x1p62) return std::nullopt;
  return static_cast<std::uint64_t>(total);
}

}  // namespace

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
  const auto milliseconds = parse_quantity(text, time_units);
  if (!milliseconds) return std::nullopt;
  return std::chrono::milliseconds(*milliseconds);
}

std::string duration_text(std::chrono::seconds duration) {
  for (const Unit& unit : std::span(time_units).subspan(1, 3)) {
    const auto seconds = static_cast<std::int64_t>(unit.worth / 1e3);
    if (duration.count() > 0 && duration.count() % seconds == 0) {
      return fmt::format("{}{}", duration.count() / seconds, unit.name);
    }
  }
  return fmt::format("{}s", duration.count());
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  return parse_quantity(lower_case(text), size_units);
}

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
  double size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < units.size(); ++unit) size /= 1024;
  return fmt::format("{:.1f} {}", size, units[unit]);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace wakedb::program
