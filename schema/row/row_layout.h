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
  const char* slot(const FieldDef& field) const {
    if (vtable_ == nullptr) return start_ + field.offset;
    const std::size_t entry = vtable_entry(field);
    if (entry >= load<std::uint16_t>(vtable_)) return nullptr;
    const auto offset = load<std::uint16_t>(vtable_ + entry);
    return offset != 0 ? start_ + offset : nullptr;
  }

 private:
  const char* start_;
  const char* vtable_ = nullptr;
};

/// The vector that a slot refers to.
class VectorView {
 public:
  VectorView(const FieldDef& field, const char* slot)
      : start_(follow(slot)), stride_(element_bytes(field)) {}

  std::size_t size() const { return load<std::uint32_t>(start_); }
  const char* slot(std::size_t index) const { return start_ + offset_bytes + index * stride_; }

 private:
  const char* start_;
  std::size_t stride_;
};

}  // namespace wakedb::detail
