#include <fmt/format.h>
#include <wakedb/limits.h>
#include <wakedb/row.h>

#include <algorithm>

#include "row/json_text.h"
#include "row/refusal.h"
#include "row/row_layout.h"
#include "row/utf8.h"

namespace wakedb {
namespace {

using namespace detail;

constexpr std::size_t row_alignment = 8;

// Works in positions, never pointers, so that a wild offset is only a number.
class Verifier {
 public:
  Verifier(const Row& row, bool requires_unions)
      : table_(*row.table), bytes_(row.bytes), requires_unions_(requires_unions) {}

  void check_row() {
    const Place root;
    if (bytes_.size() > limits::row_bytes) refuse_size(table_, root, "the row", limits::row_bytes);
    claim(0, offset_bytes, offset_bytes, root);
    check_table(*table_.object, 0, root, 1);
    for (const FieldPath& part : table_.primary_key) {
      if (read_field({&table_, bytes_}, part).absent()) refuse_missing_key(table_, part);
    }
  }

 private:
  template <typename T>
  T at(std::size_t position) const {
    return load<T>(bytes_.data() + position);
  }

  void require(bool sound, const Place& place) const {
    if (!sound) refuse(table_, place, "the bytes are not a valid FlatBuffer");
  }

  void check_bounds(std::size_t position, std::size_t size, std::size_t alignment,
                    const Place& place) const {
    require(position <= bytes_.size() && size <= bytes_.size() - position &&
                (position & (std::min(alignment, row_alignment) - 1)) == 0,
            place);
  }

  // An object counts each time that it is reached. That bounds the work here and in every later
  // walk, however many offsets share it.
  void spend(std::size_t size, const Place& place) {
    expanded_bytes_ += size;
    if (expanded_bytes_ > limits::row_bytes) {
      refuse_size(table_, place, "the row, with its shared parts written out,", limits::row_bytes);
    }
  }

  void claim(std::size_t position, std::size_t size, std::size_t alignment, const Place& place) {
    check_bounds(position, size, alignment, place);
    spend(size, place);
  }

  // Where the offset in `slot` leads. Every object begins with four bytes: a length or an offset.
  std::size_t target(std::size_t slot, const Place& place) {
    const std::size_t position = slot + at<std::uint32_t>(slot);
    require(position > slot, place);
    claim(position, offset_bytes, offset_bytes, place);
    return position;
  }

  void check_table(const ObjectDef& object, std::size_t slot, const Place& place,
                   std::size_t depth) {
    if (depth > limits::nesting_depth) refuse_depth(table_, place);
    const std::size_t table = target(slot, place);
    const std::size_t vtable = table - static_cast<std::size_t>(at<std::int32_t>(table));
    check_bounds(vtable, vtable_header_bytes, 2, place);
    const std::size_t vtable_bytes = at<std::uint16_t>(vtable);
    require(vtable_bytes >= vtable_header_bytes && vtable_bytes % 2 == 0, place);
    check_bounds(vtable, vtable_bytes, 2, place);

    const std::size_t end = vtable + vtable_bytes;
    std::size_t entry = vtable + vtable_header_bytes;
    std::size_t previous_slot = 0;
    for (const FieldDef& field : object.fields) {
      const std::size_t offset = entry < end ? at<std::uint16_t>(entry) : 0;
      const std::size_t field_slot = offset != 0 ? table + offset : 0;
      entry += 2;
      if (field.kind == Kind::choice) {
        check_union(previous_slot, field_slot, {&place, &field}, depth);
      } else if (offset != 0) {
        check_field(field_slot, {&place, &field}, depth);
      } else if (field.required) {
        refuse_missing_required(table_, {&place, &field});
      }
      previous_slot = field_slot;
    }
    for (; entry < end; entry += 2) {
      spend(2, place);
      if (at<std::uint16_t>(entry) == 0) continue;
      refuse(table_, place,
             fmt::format("there is data under field id {}, which {} does not define",
                         (entry - vtable - vtable_header_bytes) / 2, object.name));
    }
  }

  // A slot is 0 if it is absent. That of the type has been checked.
  void check_union(std::size_t type_slot, std::size_t slot, const Place& place, std::size_t depth) {
    const std::uint8_t number = type_slot != 0 ? at<std::uint8_t>(type_slot) : 0;
    if (number == 0 && slot == 0) {
      if (place.field->required && requires_unions_) refuse_missing_required(table_, place);
      return;
    }
    if (number == 0 || slot == 0) refuse(table_, place, "a union needs both a type and a value");
    const FieldDef* member = member_of(*place.field, number);
    if (member == nullptr) refuse(table_, place, "it holds a member that its union does not have");
    check_field(slot, {place.parent, member}, depth);
  }

  void check_field(std::size_t slot, const Place& place, std::size_t depth) {
    const FieldDef& field = *place.field;
    const std::size_t stride = element_bytes(field);
    if (!field.vector) {
      claim(slot, stride, element_alignment(field), place);
      if (!is_inline(field)) check_target(slot, place, depth);
      return;
    }
    claim(slot, offset_bytes, offset_bytes, place);
    const std::size_t vector = target(slot, place);
    const std::size_t count = at<std::uint32_t>(vector);
    // Builders do not align the elements of an empty vector.
    if (count == 0) return;
    const std::size_t first = vector + offset_bytes;
    claim(first, count * stride, element_alignment(field), place);
    if (is_inline(field)) return;
    for (std::size_t index = 0; index < count; ++index) {
      check_target(first + index * stride, {place.parent, &field, index}, depth);
    }
  }

  void check_target(std::size_t slot, const Place& place, std::size_t depth) {
    if (place.field->kind == Kind::table) {
      check_table(*place.field->object, slot, place, depth + 1);
    } else {
      check_text(target(slot, place), place);
    }
  }

  void check_text(std::size_t position, const Place& place) {
    const std::size_t first = position + offset_bytes;
    const std::size_t size = at<std::uint32_t>(position);
    claim(first, size, 1, place);
    if (place.field->kind == Kind::bytes) return;
    require(first + size < bytes_.size() && bytes_[first + size] == '\0', place);
    const std::string_view text(bytes_.data() + first, size);
    if (!is_utf8(text)) refuse(table_, place, "the text is not valid UTF-8");
    if (place.field->json) require_json(table_, place, text);
  }

  const TableDef& table_;
  std::string_view bytes_;
  bool requires_unions_;
  std::size_t expanded_bytes_ = 0;
};

}  // namespace

void verify_row(const Row& row) { Verifier(row, /*requires_unions=*/true).check_row(); }

void detail::verify_older_row(const Row& row) {
  Verifier(row, /*requires_unions=*/false).check_row();
}

}  // namespace wakedb
