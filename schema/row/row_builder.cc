#include "row/row_builder.h"

#include <algorithm>
#include <limits>
#include <span>

#include "row/refusal.h"
#include "row/row_layout.h"

namespace wakedb::detail {
namespace {

using Offset = flatbuffers::Offset<void>;

// FlatBuffers compares each table's vtable with all earlier ones, which is quadratic when a large
// row has many that differ.
constexpr std::size_t most_shared_vtables = 256;

}  // namespace

void RowBuilder::check_size(std::size_t more) const {
  if (buffer_.GetSize() + stack_.size() + more > limit_bytes_) {
    refuse_size(table_, {}, "the row", limit_bytes_);
  }
}

void RowBuilder::push(const void* bytes, std::size_t size) {
  check_size(size);
  stack_.append(static_cast<const char*>(bytes), size);
}

void RowBuilder::write(std::string_view bytes, std::size_t alignment) {
  if (bytes.empty()) return;
  buffer_.PreAlign(bytes.size(), alignment);
  buffer_.PushBytes(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
}

// StartVector() is avoided because its parameters differ between versions of FlatBuffers.
std::uint32_t RowBuilder::write_vector(std::string_view bytes, std::size_t count,
                                       std::size_t alignment) {
  write(bytes, std::max(alignment, offset_bytes));
  return buffer_.PushElement(static_cast<std::uint32_t>(count));
}

void RowBuilder::push_scalar(Kind kind, std::uint64_t bits) { push(&bits, width_of(kind)); }

void RowBuilder::push_text(Kind kind, std::string_view text) {
  check_size(text.size());
  push_offset(kind == Kind::string ? buffer_.CreateString(text.data(), text.size()).o
                                   : write_vector(text, text.size(), 1));
}

void RowBuilder::push_struct(const ObjectDef& object) {
  check_size(object.struct_bytes);
  stack_.append(object.struct_bytes, '\0');
}

void RowBuilder::set_member(const ObjectDef& object, const FieldDef& member) {
  const std::size_t size = slot_bytes(member);
  const std::size_t top = stack_.size() - size;
  std::memcpy(&stack_[top - object.struct_bytes + member.offset], &stack_[top], size);
  stack_.resize(top);
}

void RowBuilder::set_field(const FieldDef& field) {
  const std::size_t top = stack_.size() - slot_bytes(field);
  // A deprecated field is printed only when it is stored, so even its default is kept.
  if (has_default(field) && !field.deprecated &&
      load_bits(field.kind, &stack_[top]) == field.default_bits) {
    stack_.resize(top);
  } else {
    fields_.push_back({&field, top});
  }
}

void RowBuilder::end_vector(const FieldDef& field, Mark start) {
  const std::string_view slots = std::string_view(stack_).substr(start.stack_bytes);
  const std::size_t count = slots.size() / element_bytes(field);
  if (!is_inline(field)) {
    for (std::size_t index = count; index-- > 0;) {
      buffer_.PushElement(Offset(load<std::uint32_t>(&slots[index * offset_bytes])));
    }
  }
  const std::uint32_t vector =
      write_vector(is_inline(field) ? slots : std::string_view(), count, element_alignment(field));
  stack_.resize(start.stack_bytes);
  push_offset(vector);
}

void RowBuilder::end_table(Mark start) {
  const std::span<PendingField> fields = std::span(fields_).subspan(start.fields);
  // Widest first wastes the least on padding. Then by id, so that equal tables share a vtable.
  std::ranges::sort(fields, std::greater(), [](const PendingField& pending) {
    return slot_alignment(*pending.field) << 16 | pending.field->id;
  });
  const std::uint32_t table_start = buffer_.StartTable();
  for (const auto& [field, position] : fields) {
    const auto entry = static_cast<std::uint16_t>(vtable_entry(*field));
    if (lies_in_table(*field)) {
      write({&stack_[position], element_bytes(*field)}, element_alignment(*field));
      buffer_.TrackField(entry, buffer_.GetSize());
    } else {
      buffer_.AddOffset(entry, Offset(load<std::uint32_t>(&stack_[position])));
    }
  }
  // A vtable's entries have 16 bits, and the table has its own offset and padding still to come.
  constexpr std::size_t table_bytes = std::numeric_limits<std::uint16_t>::max() - 2 * offset_bytes;
  if (buffer_.GetSize() - table_start > table_bytes) {
    refuse_size(table_, {}, "the sum of one table's scalars and structs", table_bytes);
  }
  const std::uint32_t table = buffer_.EndTable(table_start);
  const bool wrote_vtable = buffer_.GetSize() != table;
  if (wrote_vtable && ++vtables_ == most_shared_vtables) buffer_.DedupVtables(false);
  stack_.resize(start.stack_bytes);
  fields_.resize(start.fields);
  push_offset(table);
}

void RowBuilder::copy_value(const FieldDef& field, const char* slot, Hide hide) {
  if (is_scalar(field.kind)) {
    push_scalar(field.kind, load_bits(field.kind, slot));
  } else if (is_text(field.kind)) {
    push_text(field.kind, load_text(slot));
  } else {
    copy_object(*field.object, slot, hide);
  }
}

void RowBuilder::copy_object(const ObjectDef& object, const char* slot, Hide hide) {
  const ObjectView view(object, slot);
  const Mark start = mark();
  if (object.is_struct) push_struct(object);
  for (const FieldDef& field : object.fields) {
    if (is_hidden(field, hide)) continue;
    if (object.is_struct) {
      copy_member(object, field, view.slot(field));
    } else {
      copy_field(view, field, hide);
    }
  }
  if (!object.is_struct) end_table(start);
}

void RowBuilder::copy_member(const ObjectDef& object, const FieldDef& member, const char* slot) {
  for (std::size_t at = 0; at < slot_bytes(member); at += element_bytes(member)) {
    copy_value(member, slot + at, Hide::nothing);
  }
  set_member(object, member);
}

void RowBuilder::copy_field(const ObjectView& from, const FieldDef& field, Hide hide) {
  const char* slot = from.slot(field);
  const FieldDef* form = from.form_of(field.union_field != nullptr ? *field.union_field : field);
  if (slot == nullptr || form == nullptr) return;
  if (field.vector) {
    const VectorView elements(field, slot);
    const Mark start = mark();
    for (std::size_t index = 0; index < elements.size(); ++index) {
      copy_value(field, elements.slot(index), hide);
    }
    end_vector(field, start);
  } else {
    copy_value(field.kind == Kind::choice ? *form : field, slot, hide);
  }
  set_field(field);
}

RowBuffer RowBuilder::finish() {
  buffer_.Finish(Offset(load<std::uint32_t>(stack_.data())));
  stack_.clear();
  check_size(0);
  return {table_, {reinterpret_cast<const char*>(buffer_.GetBufferPointer()), buffer_.GetSize()}};
}

}  // namespace wakedb::detail
