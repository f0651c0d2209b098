#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wakedb::program {

struct TypedWord {
  std::string text;
  /// It follows < or >, so the program will not be given it.
  bool redirected = false;
};

/// The words of a shell command that is still being typed, without their quotes. The last is the
/// unfinished one, which may be empty. Nothing is expanded but a leading ~/.
std::vector<TypedWord> typed_words(std::string_view line);

}  // namespace wakedb::program
