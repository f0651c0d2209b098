#pragma once

#include <flatbuffers/flatbuffers.h>
#include <wakedb/limits.h>
#include <wakedb/row.h>
#include <wakedb/schema.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "row/row_layout.h"

namespace wakedb::detail {

/// Builds one row from its definitions, in the order in which a walk meets its values.
///
/// Values wait on a stack, in the form of their slots. Ending a vector or table pops all that was
/// pushed since its mark, and pushes the whole in their place.
class RowBuilder {
 public:
  struct Mark {
    std::size_t stack_bytes = 0;
    std::size_t fields = 0;
  };

  /// Any later call throws ErrorCode::limit_exceeded once the row is over `limit_bytes`.
  explicit RowBuilder(const TableDef& table, std::size_t limit_bytes = limits::row_bytes)
      : table_(table), limit_bytes_(limit_bytes) {}

  Mark mark() const { return {stack_.size(), fields_.size()}; }

  void push_scalar(Kind kind, std::uint64_t bits);
  void push_text(Kind kind, std::string_view text);
  /// Pushes a struct of zeros.
  void push_struct(const ObjectDef& object);
  /// Pops a value, or all the elements of an array, into the struct beneath it.
  void set_member(const ObjectDef& object, const FieldDef& member);
  /// Makes the top value a field of the table being built.
  void set_field(const FieldDef& field);
  void end_vector(const FieldDef& field, Mark start);
  void end_table(Mark start);

  /// Pushes a copy of one value in another row, without its hidden fields.
  void copy_value(const FieldDef& field, const char* slot, Hide hide);
  void copy_object(const ObjectDef& object, const char* slot, Hide hide);
  /// Copies a whole field of a struct into the one that is on top.
  void copy_member(const ObjectDef& object, const FieldDef& member, const char* slot);
  /// Copies a whole field into the table being built, if `from` stores it.
  void copy_field(const ObjectView& from, const FieldDef& field, Hide hide);

  /// The row whose root is the table that ended last.
  RowBuffer finish();

 private:
  struct PendingField {
    const FieldDef* field;
    std::size_t position;
  };

  void push(const void* bytes, std::size_t size);
  void push_offset(std::uint32_t offset) { push(&offset, sizeof offset); }
  void check_size(std::size_t more) const;
  void write(std::string_view bytes, std::size_t alignment);
  std::uint32_t write_vector(std::string_view bytes, std::size_t count, std::size_t alignment);

  const TableDef& table_;
  std::size_t limit_bytes_;
  flatbuffers::FlatBufferBuilder buffer_;
  std::string stack_;
  std::vector<PendingField> fields_;
  std::size_t vtables_ = 0;
};

}  // namespace wakedb::detail
