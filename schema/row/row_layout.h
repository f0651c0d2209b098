#pragma once

#include <wakedb/row.h>
#include <wakedb/schema.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "load/field_layout.h"

/// Reads the FlatBuffers layout of a verified row in place. Nothing here checks bounds.
namespace wakedb::detail {

static_assert(std::endian::native == std::endian::little);

template <typename T>
T load(const char* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

inline bool is_hidden(const FieldDef& field, Hide hide) {
  return (field.secret && hide != Hide::nothing) || (field.event_omit && hide == Hide::for_events);
}

inline std::uint64_t load_bits(Kind kind, const char* slot) {
  if (kind == Kind::boolean) return *slot != 0 ? 1 : 0;
  switch (width_of(kind)) {
    case 1:
      return load<std::uint8_t>(slot);
    case 2:
      return load<std::uint16_t>(slot);
    case 4:
      return load<std::uint32_t>(slot);
    default:
      return load<std::uint64_t>(slot);
  }
}

inline std::uint64_t bits_or_default(const FieldDef& field, const char* slot) {
  return slot != nullptr ? load_bits(field.kind, slot) : field.default_bits;
}

inline std::size_t vtable_entry(const FieldDef& field) {
  return vtable_header_bytes + std::size_t{2} * field.id;
}

inline const char* follow(const char* slot) { return slot + load<std::uint32_t>(slot); }

/// The string or bytes that a slot refers to.
inline std::string_view load_text(const char* slot) {
  const char* start = follow(slot);
  return {start + offset_bytes, load<std::uint32_t>(start)};
}

/// The same, or the string's default if `slot` is null.
inline std::string_view text_or_default(const FieldDef& field, const char* slot) {
  if (slot != nullptr) return load_text(slot);
  return field.default_text ? std::string_view(*field.default_text) : std::string_view();
}

/// The struct in a slot, or the table that it refers to. A row begins with the slot of its root.
class ObjectView {
 public:
  ObjectView(const ObjectDef& object, const char* slot) : start_(slot) {
    if (object.is_struct) return;
    start_ = follow(slot);
    vtable_ = start_ - load<std::int32_t>(start_);
  }
  explicit ObjectView(const Row& row) : ObjectView(*row.table->object, row.bytes.data()) {}

  /// Null if the field is not stored.
  [[gnu::always_inline]] const char* slot(const FieldDef& field) const {
    if (vtable_ == nullptr) return start_ + field.offset;
    const std::size_t entry = vtable_entry(field);
    if (entry >= load<std::uint16_t>(vtable_)) return nullptr;
    const auto offset = load<std::uint16_t>(vtable_ + entry);
    return offset != 0 ? start_ + offset : nullptr;
  }

  /// The field itself or, for a union, the member that it holds. That is null if it holds none, or
  /// one that only a later schema has.
  const FieldDef* form_of(const FieldDef& field) const {
    if (field.kind != Kind::choice) return &field;
    return member_of(field, bits_or_default(*field.type_field, slot(*field.type_field)));
  }

  /// Where the field's value is stored: in the field itself, or else in one that it is copied from.
  const FieldDef& holder_of(const FieldDef& field) const {
    const FieldDef* holder = &field;
    while (holder != nullptr && slot(*holder) == nullptr) holder = holder->copied_from;
    return *(holder != nullptr ? holder : &field);
  }

 private:
  const char* start_;
  const char* vtable_ = nullptr;
};

/// Whether the field appears where its object is written out, as JSON or in another language.
inline bool shows_value(const ObjectView& view, const FieldDef& field) {
  if (field.copied_to != nullptr || view.form_of(field) == nullptr) return false;
  return view.slot(view.holder_of(field)) != nullptr ||
         (!field.deprecated && is_never_absent(field));
}

/// The array in a slot, or the vector that it refers to.
class VectorView {
 public:
  VectorView(const FieldDef& field, const char* slot)
      : first_(slot), size_(field.array_length), stride_(element_bytes(field)) {
    if (size_ != 0) return;
    size_ = load<std::uint32_t>(follow(slot));
    first_ = follow(slot) + offset_bytes;
  }

  std::size_t size() const { return size_; }
  const char* slot(std::size_t index) const { return first_ + index * stride_; }

 private:
  const char* first_;
  std::size_t size_;
  std::size_t stride_;
};

/// Whether `holds` is true of a field's slot or, for a vector, of that of any element.
bool any_value(const FieldDef& field, const char* slot, const auto& holds) {
  if (!field.vector) return holds(slot);
  const VectorView elements(field, slot);
  for (std::size_t index = 0; index < elements.size(); ++index) {
    if (holds(elements.slot(index))) return true;
  }
  return false;
}

}  // namespace wakedb::detail
