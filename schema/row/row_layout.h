#pragma once

#include <wakedb/row.h>
#include <wakedb/schema.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

/// Reads the FlatBuffers layout of a verified row in place. Nothing here checks bounds.
///
/// A *slot* is the address of a field or an element. It holds a scalar or a struct itself, and an
/// offset to anything else. A scalar's *bits* are its stored bytes, extended with zeros.
namespace wakedb::detail {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::size_t offset_bytes = 4;
inline constexpr std::size_t vtable_header_bytes = 4;

template <typename T>
T load(const char* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

inline bool is_scalar(Kind kind) { return kind <= Kind::float64; }
inline bool is_float(Kind kind) { return kind == Kind::float32 || kind == Kind::float64; }
inline bool is_text(Kind kind) { return kind == Kind::string || kind == Kind::bytes; }
inline bool is_signed_integer(Kind kind) {
  return kind == Kind::int8 || kind == Kind::int16 || kind == Kind::int32 || kind == Kind::int64;
}

/// The width of a scalar, or of the offset to a string or table.
inline std::size_t width_of(Kind kind) {
  switch (kind) {
    case Kind::boolean:
    case Kind::int8:
    case Kind::uint8:
      return 1;
    case Kind::int16:
    case Kind::uint16:
      return 2;
    case Kind::int64:
    case Kind::uint64:
    case Kind::float64:
      return 8;
    default:
      return 4;
  }
}

/// The bits that a scalar of this kind uses.
inline std::uint64_t mask_of(Kind kind) { return ~std::uint64_t{0} >> (64 - 8 * width_of(kind)); }
inline std::uint64_t sign_bit_of(Kind kind) { return std::uint64_t{1} << (8 * width_of(kind) - 1); }

/// The slot of one value of the field, which for a vector is one element.
inline std::size_t element_bytes(const FieldDef& field) {
  return field.kind == Kind::structure ? field.object->struct_bytes : width_of(field.kind);
}
inline std::size_t element_alignment(const FieldDef& field) {
  return field.kind == Kind::structure ? field.object->struct_alignment : width_of(field.kind);
}

/// Whether a single value of the field lies in its slot, not behind an offset.
inline bool is_inline(const FieldDef& field) {
  return is_scalar(field.kind) || field.kind == Kind::structure;
}

/// Whether the whole field does, and so lies within its table.
inline bool lies_in_table(const FieldDef& field) { return !field.vector && is_inline(field); }

/// The slot of the whole field, which for a vector is its offset.
inline std::size_t slot_bytes(const FieldDef& field) {
  return field.vector ? offset_bytes : element_bytes(field);
}
inline std::size_t slot_alignment(const FieldDef& field) {
  return field.vector ? offset_bytes : element_alignment(field);
}

/// Whether the field reads as its default when it has no slot.
inline bool has_default(const FieldDef& field) {
  return is_scalar(field.kind) && !field.vector && !field.optional;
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
