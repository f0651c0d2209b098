#pragma once

#include <wakedb/schema.h>

#include <cstddef>
#include <cstdint>
#include <span>

/// How FlatBuffers lays out each kind of field.
///
/// A *slot* is the address of a field or an element. It holds a scalar or a struct itself, and an
/// offset to anything else. A scalar's *bits* are its stored bytes, extended with zeros.
namespace wakedb::detail {

inline constexpr std::size_t offset_bytes = 4;
inline constexpr std::size_t vtable_header_bytes = 4;

inline bool is_scalar(Kind kind) { return kind <= Kind::float64; }
inline bool is_float(Kind kind) { return kind == Kind::float32 || kind == Kind::float64; }
inline bool is_integer(Kind kind) { return kind > Kind::boolean && kind <= Kind::uint64; }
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

/// The slot of the whole field, which for a vector is its offset, and for an array its elements.
inline std::size_t slot_bytes(const FieldDef& field) {
  if (field.array_length != 0) return field.array_length * element_bytes(field);
  return field.vector ? offset_bytes : element_bytes(field);
}
inline std::size_t slot_alignment(const FieldDef& field) {
  return field.vector && field.array_length == 0 ? offset_bytes : element_alignment(field);
}

/// Whether the field is a scalar that reads as its default when it has no slot.
inline bool has_default(const FieldDef& field) {
  return is_scalar(field.kind) && !field.vector && !field.optional;
}

/// The same for any field.
inline bool is_never_absent(const FieldDef& field) {
  return has_default(field) || field.default_text.has_value();
}

/// What the field can be: each member if it is a union, and otherwise just itself.
inline std::span<const FieldDef> forms_of(const FieldDef& field) {
  return field.kind == Kind::choice ? std::span(field.members) : std::span(&field, 1);
}

/// Null if the union has no member of that number.
inline const FieldDef* member_of(const FieldDef& choice, std::uint64_t number) {
  for (const FieldDef& member : choice.members) {
    if (member.member_number == number) return &member;
  }
  return nullptr;
}

}  // namespace wakedb::detail
