#pragma once

#include <wakedb/row.h>

#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace wakedb::detail {

inline constexpr char key_separator = '/';

/// Reads a row's key, namespace and filter keys as text. A string field is viewed in place, and
/// anything else is printed into a buffer that is reused; so a result lives until the next call.
class EventFields {
 public:
  std::string_view key(const Row& row) {
    const std::vector<FieldPath>& parts = row.table->event_key;
    if (parts.size() == 1) return text(parts[0], read_field(row, parts[0]));
    buffer_.clear();
    append_key_text(buffer_, row, parts);
    return buffer_;
  }

  std::string_view event_namespace(const Row& row) {
    const std::optional<FieldPath>& path = row.table->event_namespace;
    return path ? text(*path, read_field(row, *path)) : std::string_view();
  }

  /// Calls `visit` with the value at `path`, or with each if that leads through a vector.
  template <typename Visitor>
  void for_each_value(const Row& row, const FieldPath& path, Visitor&& visit) {
    if (path.steps.size() == 1 && !path.leaf().vector) return visit(read_field(row, path));
    values_.clear();
    read_elements(row, path, values_);
    for (const Value& value : values_) visit(value);
  }

  /// Calls `visit` with each filter key in order.
  template <typename Visitor>
  void for_each_filter_key(const Row& row, Visitor&& visit) {
    for (const FieldPath& path : row.table->filter_keys) {
      for_each_value(row, path, [&](const Value& value) { visit(text(path, value)); });
    }
  }

  /// Whether the last result was printed, and not viewed in its row.
  bool printed(std::string_view result) const { return result.data() == buffer_.data(); }

 private:
  std::string_view text(const FieldPath& path, const Value& value) {
    const auto* string = std::get_if<std::string_view>(&value.variant());
    const FieldDef& field = path.leaf();
    // Text that a copied field makes of a number does not lie in the row.
    if (string != nullptr && field.kind == Kind::string && !field.copied_from) return *string;
    buffer_.clear();
    append_text(buffer_, path.leaf(), value);
    return buffer_;
  }

  std::string buffer_;
  std::vector<Value> values_;
};

}  // namespace wakedb::detail
