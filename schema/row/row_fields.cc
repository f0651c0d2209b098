#include <wakedb/row.h>

#include <cstring>

#include "row/row_builder.h"
#include "row/row_layout.h"
#include "row/scalar.h"

namespace wakedb {
namespace {

using namespace detail;
using Steps = std::span<const FieldDef* const>;

// The value that `steps` lead to from the first step's slot, which may be null. Only that first
// step may be a vector, and then the slot is an element's.
Value value_at(Steps steps, const char* slot) {
  const FieldDef* field = steps.front();
  for (const FieldDef* next : steps.subspan(1)) {
    if (slot == nullptr || next->vector) return {};
    slot = ObjectView(*field->object, slot).slot(*next);
    field = next;
  }
  if (slot == nullptr && !has_default(*field)) return {};
  if (is_scalar(field->kind)) return scalar_value(field->kind, bits_or_default(*field, slot));
  return is_text(field->kind) ? Value(load_text(slot)) : Value();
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
  const FieldDef& first = *path.steps.front();
  return first.vector ? Value() : value_at(path.steps, ObjectView(row).slot(first));
}

void read_elements(const Row& row, const FieldPath& path, std::vector<Value>& values) {
  const ObjectDef* object = row.table->object;
  const char* slot = row.bytes.data();
  for (Steps steps = path.steps; !steps.empty(); steps = steps.subspan(1)) {
    const FieldDef& field = *steps.front();
    if (slot != nullptr) slot = ObjectView(*object, slot).slot(field);
    object = field.object;
    if (!field.vector) continue;
    if (slot == nullptr) return;
    const VectorView elements(field, slot);
    for (std::size_t index = 0; index < elements.size(); ++index) {
      values.push_back(value_at(steps, elements.slot(index)));
    }
    return;
  }
  values.push_back(read_field(row, path));
}

}  // namespace wakedb
