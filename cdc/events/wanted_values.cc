#include "events/wanted_values.h"

#include <bit>
#include <cmath>
#include <optional>

namespace wakedb::detail {
namespace {

/// The value that prints as `name`, if there is one. It may view `storage`.
std::optional<Value> value_named(const FieldDef& field, std::string_view name,
                                 std::string& storage) {
  try {
    const Value value = parse_text(field, name, storage);
    std::string printed;
    append_text(printed, field, value);
    return printed == name ? std::optional(value) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

WantedValues::WantedValues(const FieldPath& path, const NameSet& names)
    : path_(&path), absent_(names.contains("")) {
  std::string storage;
  for (const std::string& name : names.listed()) {
    const std::optional<Value> value = value_named(path.leaf(), name, storage);
    if (!value) continue;
    if (const auto* text = std::get_if<std::string_view>(&value->variant())) {
      texts_.emplace_back(*text);
    } else {
      numbers_.push_back(number_of(value->variant()));
    }
  }
  std::ranges::sort(texts_);
  std::ranges::sort(numbers_);
}

std::uint64_t WantedValues::number_of(const Value::Variant& scalar) {
  if (const auto* number = std::get_if<std::uint64_t>(&scalar)) return *number;
  if (const auto* number = std::get_if<std::int64_t>(&scalar)) {
    return static_cast<std::uint64_t>(*number);
  }
  if (const auto* number = std::get_if<double>(&scalar)) {
    return std::isnan(*number) ? UINT64_MAX : std::bit_cast<std::uint64_t>(*number);
  }
  return std::get<bool>(scalar) ? 1 : 0;
}

}  // namespace wakedb::detail
