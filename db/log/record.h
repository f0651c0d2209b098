#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "record_generated.h"

// Glue between the FlatBuffers of record.fbs and the views of bytes that the engine passes around.
namespace wakedb::detail {

using ByteVector = flatbuffers::Vector<std::uint8_t>;

inline const format::Record& record_in(std::string_view bytes) {
  return *flatbuffers::GetRoot<format::Record>(bytes.data());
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

}  // namespace wakedb::detail
