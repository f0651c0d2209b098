#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

/// Numbers with units, as people write them in schemas and on command lines.
namespace wakedb::detail {

struct QuantityUnit {
  std::string_view name;
  double worth;
};

/// Reads a number and one of `units`, and gives their product, rounded. Empty if the text is
/// anything else, or if the product is negative or over 2^62.
std::optional<std::uint64_t> parse_quantity(std::string_view text,
                                            std::span<const QuantityUnit> units);

/// Whether it is a bare number other than 0. Where a limit destroys what lies beyond it, a
/// forgotten unit must not turn 30 days into 30 seconds.
bool lacks_unit(std::string_view text);

/// Reads "90", "250ms", "1.5s", "15m", "12h", "7d" or "2w". A bare number is seconds. Empty if it
/// is none.
std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);

/// Reads how long history is kept: a duration with its unit, which is rounded up to whole seconds.
std::optional<std::chrono::seconds> parse_age(std::string_view text);

/// In the largest unit that divides it: "7d", "90s".
std::string duration_text(std::chrono::seconds duration);

}  // namespace wakedb::detail
