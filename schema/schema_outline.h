#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace wakedb::loading {

/// Where in a schema a mistake lies.
struct Place {
  std::string file;
  std::string declaration = {};  ///< "table Task"
  std::string field = {};

  /// Throws ErrorCode::invalid_schema.
  [[noreturn]] void refuse(std::string_view mistake) const;
};

/// A word, a string in its quotes, or one other character, with what it is part of.
struct Token {
  std::string_view text;
  std::size_t line = 0;
  std::size_t column = 0;
  std::string_view keyword = {};  ///< "table", "struct", ...
  std::string_view declaration = {};
  std::string_view field = {};

  Place place_in(std::string_view file) const;
};

/// Splits any text into tokens, which view it. This is no parser: it finds the includes, and tells
/// the table and field of what FlatBuffers' parser reports by line, or passes over in silence.
std::vector<Token> outline(std::string_view text);

/// Refuses the mistakes that leave no trace once parsed, such as a repeated attribute.
void check_outline(const std::vector<Token>& tokens, std::string_view file);

bool is_identifier(std::string_view text);

}  // namespace wakedb::loading
