#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "program/text_input.h"

namespace wakedb::fuzz {

/// A TextInput on `bytes`, which must outlive it.
class ChunkedInput {
 public:
  static constexpr std::size_t as_file = 0;

  /// It is a pipe on which each read gives `chunk_bytes`, at most 4096, or else a regular file.
  ChunkedInput(std::string_view bytes, std::size_t chunk_bytes);
  ~ChunkedInput();
  ChunkedInput(const ChunkedInput&) = delete;
  ChunkedInput& operator=(const ChunkedInput&) = delete;

  program::TextInput& text() { return *text_; }

 private:
  void send(std::size_t count);

  std::string_view unsent_;
  int writing_end_ = -1;
  std::optional<program::TextInput> text_;
};

/// A small chunk size that varies with the content.
std::size_t chunk_bytes_for(std::string_view bytes);

}  // namespace wakedb::fuzz
