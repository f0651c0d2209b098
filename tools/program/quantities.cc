#include "program/quantities.h"

#include <fmt/format.h>

#include <array>

#include "program/text_parts.h"

namespace wakedb::program {
namespace {

constexpr std::array<detail::QuantityUnit, 14> size_units{{{"", 1},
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

}  // namespace

std::optional<std::uint64_t> parse_size(std::string_view text) {
  return detail::parse_quantity(lower_case(text), size_units);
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
