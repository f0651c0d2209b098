#include <fmt/format.h>
#include <wakedb/detail/quantities.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace wakedb::detail {
namespace {

// In milliseconds, largest first.
constexpr std::array<QuantityUnit, 7> time_units{
    {{"w", 6048e5}, {"d", 864e5}, {"h", 36e5}, {"m", 6e4}, {"s", 1e3}, {"", 1e3}, {"ms", 1}}};

}  // namespace

std::optional<std::uint64_t> parse_quantity(std::string_view text,
                                            std::span<const QuantityUnit> units) {
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  std::string_view name(end, text.end());
  if (name.starts_with(' ')) name.remove_prefix(1);
  const auto unit = std::ranges::find(units, name, &QuantityUnit::name);
  if (error != std::errc() || unit == units.end()) return std::nullopt;
  const double total = std::round(number * unit->worth);
  if (std::isnan(total) || number < 0 || total > 0x1p62) return std::nullopt;
  return static_cast<std::uint64_t>(total);
}

bool lacks_unit(std::string_view text) {
  return text != "0" && text.find_first_not_of("0123456789. ") == std::string_view::npos;
}

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
  const auto milliseconds = parse_quantity(text, time_units);
  if (!milliseconds) return std::nullopt;
  return std::chrono::milliseconds(*milliseconds);
}

std::optional<std::chrono::seconds> parse_age(std::string_view text) {
  const auto age = parse_duration(text);
  if (!age || lacks_unit(text)) return std::nullopt;
  return std::chrono::ceil<std::chrono::seconds>(*age);
}

std::string duration_text(std::chrono::seconds duration) {
  for (const QuantityUnit& unit : std::span(time_units).subspan(1, 3)) {
    const auto seconds = static_cast<std::int64_t>(unit.worth / 1e3);
    if (duration.count() > 0 && duration.count() % seconds == 0) {
      return fmt::format("{}{}", duration.count() / seconds, unit.name);
    }
  }
  return fmt::format("{}s", duration.count());
}

}  // namespace wakedb::detail
