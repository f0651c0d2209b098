#include <wakedb/row.h>

#include <algorithm>
#include <cstring>

#include "row/copied_values.h"
#include "row/row_builder.h"
#include "row/row_layout.h"
#include "row/scalar.h"

namespace wakedb {
namespace {

using namespace detail;
using Steps = std::span<const FieldDef* const>;

// One value of a scalar, string or bytes field. The slot may be null, or that of an element.
[[gnu::always_inline]] inline Value value_in(const FieldDef& field, const char* slot) {
  if (slot == nullptr && !is_never_absent(field)) return {};
  if (is_scalar(field.kind)) return scalar_value(field.kind, bits_or_default(field, slot));
  return is_text(field.kind) ? Value(text_or_default(field, slot)) : Value();
}

// The value that `steps` lead to from within `view`. It is absent if any of them is a vector.
Value value_at(ObjectView view, Steps steps) {
  for (; steps.size() > 1; steps = steps.subspan(1)) {
    const char* slot = view.slot(*steps.front());
    if (slot == nullptr || steps.front()->vector) return {};
    view = ObjectView(*steps.front()->object, slot);
  }
  const FieldDef& leaf = *steps.front();
  if (leaf.vector) return {};
  if (leaf.copied_from == nullptr) return value_in(leaf, view.slot(leaf));
  auto values = copied_values(view, leaf);
  return values ? std::move(values->front()) : Value();
}

void append_elements(const ObjectView& view, Steps steps, std::vector<Value>& values) {
  const FieldDef& vector = *steps.front();
  if (vector.copied_from != nullptr) {
    const auto copied = copied_values(view, vector);
    if (copied) values.insert(values.end(), copied->begin(), copied->end());
    return;
  }
  if (view.slot(vector) == nullptr) return;
  const VectorView elements(vector, view.slot(vector));
  for (std::size_t index = 0; index < elements.size(); ++index) {
    const char* element = elements.slot(index);
    values.push_back(steps.size() == 1
                         ? value_in(vector, element)
                         : value_at(ObjectView(*vector.object, element), steps.subspan(1)));
  }
}

}  // namespace

RowBuffer::RowBuffer(const TableDef& table, std::string_view bytes)
    : table_(&table), words_((bytes.size() + 7) / 8), size_(bytes.size()) {
  if (!bytes.empty()) std::memcpy(words_.data(), bytes.data(), bytes.size());
}

RowBuffer detail::row_with_key(const TableDef& table, std::span<const Value> key) {
  RowBuilder builder(table);
  const RowBuilder::Mark start = builder.mark();
  for (std::size_t part = 0; part < key.size(); ++part) {
    const FieldDef& field = table.primary_key[part].leaf();
    if (is_text(field.kind)) {
      builder.push_text(field.kind, std::get<std::string_view>(key[part].variant()));
    } else {
      builder.push_scalar(field.kind, scalar_bits(field, key[part]).value());
    }
    builder.set_field(field);
  }
  builder.end_table(start);
  return builder.finish();
}

Value read_field(const Row& row, const FieldPath& path) {
  return value_at(ObjectView(row), path.steps);
}

void read_elements(const Row& row, const FieldPath& path, std::vector<Value>& values) {
  if (std::ranges::none_of(path.steps, &FieldDef::vector)) {
    return values.push_back(read_field(row, path));
  }
  ObjectView view(row);
  Steps steps = path.steps;
  for (; !steps.front()->vector; steps = steps.subspan(1)) {
    const char* slot = view.slot(*steps.front());
    if (slot == nullptr) return;
    view = ObjectView(*steps.front()->object, slot);
  }
  append_elements(view, steps, values);
}

}  // namespace wakedb
