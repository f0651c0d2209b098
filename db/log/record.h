#pragma once

#include <flatbuffers/flatbuffers.h>
#include <wakedb/error.h>

#include <compare>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

#include "record_generated.h"

// Glue between the FlatBuffers of record.fbs and the views of bytes that the engine passes around.
namespace wakedb::detail {

using ByteVector = flatbuffers::Vector<std::uint8_t>;

/// Names a change by its record and its place in that.
struct Link {
  std::uint64_t revision = 0;
  std::uint32_t ordinal = 0;

  auto operator<=>(const Link&) const = default;
};

inline const format::Record& record_in(std::string_view bytes) {
  return *flatbuffers::GetRoot<format::Record>(bytes.data());
}

/// The first revision that a record stands for.
inline std::uint64_t first_revision_of(const format::Record& record) {
  return record.first_revision().value_or(record.revision());
}

/// A record's changes, with their places in it, whatever has become of them.
template <typename Visit>
void for_each_change_in(const format::Record& record, const Visit& visit) {
  const auto* changes = record.changes();
  if (changes == nullptr) return;
  for (std::uint32_t ordinal = 0; ordinal < changes->size(); ++ordinal) {
    visit(*changes->Get(ordinal), Link{record.revision(), ordinal});
  }
}

inline bool has_image(const format::Change& change) { return change.fate() < format::Fate::erased; }

inline Link link_before(const format::Change& change) {
  return {change.previous_revision(), change.previous_ordinal()};
}

inline const format::Bookkeeping& bookkeeping_in(std::string_view bytes) {
  return *flatbuffers::GetRoot<format::Bookkeeping>(bytes.data());
}

/// Empty if absent.
template <typename Byte>
std::string_view view_of(const flatbuffers::Vector<Byte>* bytes) {
  if (bytes == nullptr) return {};
  return {reinterpret_cast<const char*>(bytes->data()), bytes->size()};
}

inline std::string_view view_of(const flatbuffers::FlatBufferBuilder& finished) {
  return {reinterpret_cast<const char*>(finished.GetBufferPointer()), finished.GetSize()};
}

/// Adds bytes that can be read in place, aligned to 8.
inline flatbuffers::Offset<ByteVector> add_bytes(flatbuffers::FlatBufferBuilder& builder,
                                                 std::string_view bytes) {
  builder.ForceVectorAlignment(bytes.size(), 1, 8);
  return builder.CreateVector(
      reinterpret_cast<const std::uint8_t*>(bytes.empty() ? "" : bytes.data()), bytes.size());
}

inline flatbuffers::Offset<ByteVector> add_optional_bytes(flatbuffers::FlatBufferBuilder& builder,
                                                          std::optional<std::string_view> bytes) {
  return bytes ? add_bytes(builder, *bytes) : flatbuffers::Offset<ByteVector>();
}

inline std::optional<std::string_view> optional_view_of(const ByteVector* bytes) {
  return bytes != nullptr ? std::optional(view_of(bytes)) : std::nullopt;
}

/// Empty text is left absent.
inline flatbuffers::Offset<flatbuffers::String> add_text(flatbuffers::FlatBufferBuilder& builder,
                                                         std::string_view text) {
  if (text.empty()) return {};
  return builder.CreateString(text.data(), text.size());
}

inline std::vector<Revision> reverts_of(const format::Record& record) {
  const auto* stored = record.reverts();
  if (stored == nullptr || stored->size() == 0) return {};
  std::vector<Revision> revisions(stored->size());
  // They are copied as bytes, since a record from elsewhere need not have aligned them.
  std::memcpy(revisions.data(), stored->Data(), revisions.size() * sizeof(Revision));
  return revisions;
}

/// Adds nothing if there are none.
inline flatbuffers::Offset<flatbuffers::Vector<Revision>> add_revisions(
    flatbuffers::FlatBufferBuilder& builder, const std::vector<Revision>& revisions) {
  return revisions.empty() ? 0 : builder.CreateVector(revisions);
}

}  // namespace wakedb::detail
