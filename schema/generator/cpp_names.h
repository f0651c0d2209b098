#pragma once

#include <set>
#include <string>
#include <string_view>

namespace wakedb::generator {

/// Hands out the names of one C++ scope, each once.
class Scope {
 public:
  /// `taken` are the names that generated code has a use for in this scope.
  explicit Scope(std::set<std::string> taken = {}) : taken_(std::move(taken)) {}

  /// `wanted`, with underscores added if it is a keyword, a well-known macro or already taken.
  std::string claim(std::string_view wanted);

 private:
  std::set<std::string> taken_;
};

}  // namespace wakedb::generator
