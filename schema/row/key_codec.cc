// The encoding of one part of a key:
//   string, bytes   its bytes, each 00 followed by FF, and then 00 01
//   integer, bool   big-endian at the field's width, with the sign bit flipped if it has one
//   float           likewise, but every bit of a negative one is flipped; one zero and one NaN
// In an index, 01 goes before each part, and an absent part is 00 alone.

#include <fmt/format.h>
#include <wakedb/detail/key_codec.h>
#include <wakedb/limits.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "row/refusal.h"
#include "row/scalar.h"

namespace wakedb::detail {
namespace {

constexpr char absent_mark = '\x00';
constexpr char present_mark = '\x01';
constexpr std::string_view escaped_zero("\x00\xFF", 2);
constexpr std::string_view terminator("\x00\x01", 2);

void append_escaped(std::string& out, std::string_view text) {
  for (std::size_t zero = text.find('\0'); zero != std::string_view::npos; zero = text.find('\0')) {
    out.append(text.substr(0, zero)).append(escaped_zero);
    text.remove_prefix(zero + 1);
  }
  out += text;
}

std::uint64_t ordered_bits(Kind kind, std::uint64_t bits) {
  const std::uint64_t sign = sign_bit_of(kind);
  if (!is_float(kind)) return is_signed_integer(kind) ? bits ^ sign : bits;
  if (std::isnan(std::get<double>(scalar_value(kind, bits).variant()))) return mask_of(kind);
  return bits > sign ? ~bits : bits | sign;
}

// What the value counts towards a limit.
std::size_t raw_size(const FieldPath& path, const Value& value) {
  if (!is_text(path.leaf().kind)) return width_of(path.leaf().kind);
  const auto* text = std::get_if<std::string_view>(&value.variant());
  return text != nullptr ? text->size() : 0;
}

[[noreturn]] void refuse_part(const TableDef& table, const FieldPath& path, const Value& value) {
  if (value.absent()) refuse_missing_key(table, path);
  const auto* text = std::get_if<std::string_view>(&value.variant());
  const bool show = text != nullptr && std::ranges::none_of(path.steps, &FieldDef::secret);
  refuse(table, path, show ? expected_value(path.leaf(), *text) : expected_value(path.leaf()));
}

void append_part(std::string& out, const TableDef& table, const FieldPath& path,
                 const Value& value) {
  const FieldDef& field = path.leaf();
  if (is_text(field.kind)) {
    const auto* text = std::get_if<std::string_view>(&value.variant());
    if (text == nullptr) refuse_part(table, path, value);
    append_escaped(out, *text);
    out += terminator;
    return;
  }
  const std::optional<std::uint64_t> bits = scalar_bits(field, value);
  if (!bits) refuse_part(table, path, value);
  const auto big_endian =
      std::bit_cast<std::array<char, 8>>(__builtin_bswap64(ordered_bits(field.kind, *bits)));
  const std::size_t width = width_of(field.kind);
  out.append(big_endian.data() + (big_endian.size() - width), width);
}

void append_index_part(std::string& out, const TableDef& table, const FieldPath& path,
                       const Value& value) {
  out += value.absent() ? absent_mark : present_mark;
  if (!value.absent()) append_part(out, table, path, value);
}

template <typename PartAt>
void append_primary_key(std::string& out, const TableDef& table, PartAt part_at) {
  std::size_t size = 0;
  for (std::size_t part = 0; part < table.primary_key.size(); ++part) {
    const FieldPath& path = table.primary_key[part];
    const Value value = part_at(part);
    size += raw_size(path, value);
    if (size > limits::primary_key_bytes) {
      refuse_size(table, {.field = &path.leaf()}, "the primary key", limits::primary_key_bytes);
    }
    append_part(out, table, path, value);
  }
}

const TableDef& table_of(const KeyShape& shape) {
  return shape.index != nullptr ? *shape.index->table : *shape.table;
}

const FieldPath& path_of(const KeyShape& shape, std::size_t part) {
  const std::span<const FieldPath> fields = shape.fields();
  if (part < fields.size()) return fields[part];
  if (shape.index == nullptr) refuse_key_parts(*shape.table, part + 1);
  refuse(table_of(shape), Place{},
         fmt::format("too many key parts: secondary index \"{}\" has {}, not {}", shape.index->name,
                     fields.size(), part + 1));
}

// Appends one entry, and returns whether it is complete. `element` stands for the vector field.
bool append_entry(std::string& out, const IndexDef& index, const Row& row, const Value& element) {
  bool complete = true;
  for (std::size_t part = 0; part < index.fields.size(); ++part) {
    const FieldPath& path = index.fields[part];
    const Value value = part == index.vector_field ? element : read_field(row, path);
    if (value.absent() && part == 0) return false;
    if (raw_size(path, value) > limits::indexed_value_bytes) {
      refuse(*index.table, path,
             fmt::format("the value in secondary index \"{}\" is over the limit of {} bytes",
                         index.name, limits::indexed_value_bytes),
             ErrorCode::limit_exceeded);
    }
    append_index_part(out, *index.table, path, value);
    complete = complete && !value.absent();
  }
  return complete;
}

}  // namespace

void encode_key_part(const KeyShape& shape, std::size_t part, const Value& value,
                     std::string& out) {
  const FieldPath& path = path_of(shape, part);
  if (shape.index != nullptr) {
    append_index_part(out, table_of(shape), path, value);
  } else {
    append_part(out, table_of(shape), path, value);
  }
}

void encode_key_prefix(const KeyShape& shape, std::size_t part, std::string_view prefix,
                       std::string& out) {
  const FieldPath& path = path_of(shape, part);
  if (!is_text(path.leaf().kind)) {
    refuse(table_of(shape), path, "only a string or bytes can be scanned by prefix");
  }
  if (shape.index != nullptr) out += present_mark;
  append_escaped(out, prefix);
}

void encode_primary_key(const TableDef& table, std::span<const Value> key, std::string& out) {
  if (key.size() != table.primary_key.size()) refuse_key_parts(table, key.size());
  append_primary_key(out, table, [key](std::size_t part) { return key[part]; });
}

void encode_primary_key(const Row& row, std::string& out) {
  append_primary_key(out, *row.table, [&row](std::size_t part) {
    return read_field(row, row.table->primary_key[part]);
  });
}

std::size_t encoded_key_size(const KeyShape& shape, std::string_view encoded) {
  std::size_t size = 0;
  for (const FieldPath& path : shape.fields()) {
    if (shape.index != nullptr && size < encoded.size()) {
      if (encoded[size++] == absent_mark) continue;
    }
    if (is_text(path.leaf().kind)) {
      size = std::min(encoded.find(terminator, size), encoded.size()) + terminator.size();
    } else {
      size += width_of(path.leaf().kind);
    }
    if (size > encoded.size()) {
      refuse(table_of(shape), path, "a stored key is cut short", ErrorCode::damaged);
    }
  }
  return size;
}

std::span<const IndexEntries::Entry> IndexEntries::compute(const IndexDef& index,
                                                           std::string_view row) {
  const Row view{index.table, row};
  bytes_.clear();
  entries_.clear();
  elements_.clear();
  ends_.clear();
  if (index.vector_field) read_elements(view, index.fields[*index.vector_field], elements_);
  if (elements_.empty()) elements_.emplace_back();

  for (const Value& element : elements_) {
    const std::size_t start = bytes_.size();
    const bool complete = append_entry(bytes_, index, view, element);
    if (bytes_.size() == start) continue;
    // Each element repeats the other fields, so a small row could ask for gigabytes.
    if (bytes_.size() > limits::transaction_bytes) {
      refuse_size(*index.table, {},
                  fmt::format("what the row adds to secondary index \"{}\"", index.name),
                  limits::transaction_bytes);
    }
    entries_.push_back({{}, complete});
    ends_.push_back(bytes_.size());
  }

  // Only now have the bytes stopped moving.
  for (std::size_t entry = 0, start = 0; entry < entries_.size(); start = ends_[entry++]) {
    entries_[entry].key = {bytes_.data() + start, ends_[entry] - start};
  }
  if (entries_.size() > 1) {
    std::ranges::sort(entries_, {}, &Entry::key);
    entries_.erase(std::ranges::unique(entries_, {}, &Entry::key).begin(), entries_.end());
  }
  return entries_;
}

}  // namespace wakedb::detail
