#pragma once

#include <wakedb/row.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "events/filter.h"

namespace wakedb::detail {

/// The values of one field that, as text, are among some names. It judges a value without printing
/// it. Any thread may use it.
class WantedValues {
 public:
  /// The field must outlive it. A wildcard among the names is left to the caller.
  WantedValues(const FieldPath& path, const NameSet& names);

  const FieldPath& path() const { return *path_; }
  bool empty() const { return !absent_ && texts_.empty() && numbers_.empty(); }

  bool contains(const Value& value) const {
    const Value::Variant& variant = value.variant();
    if (const auto* text = std::get_if<std::string_view>(&variant)) {
      // Most have one, and equality can tell by length alone.
      return texts_.size() == 1 ? texts_[0] == *text
                                : std::ranges::binary_search(texts_, *text, std::less<>());
    }
    return value.absent() ? absent_ : std::ranges::binary_search(numbers_, number_of(variant));
  }

 private:
  /// The same for two scalars of one field only if they print the same.
  static std::uint64_t number_of(const Value::Variant& scalar);

  const FieldPath* path_;
  bool absent_;
  std::vector<std::string> texts_;
  std::vector<std::uint64_t> numbers_;
};

}  // namespace wakedb::detail
