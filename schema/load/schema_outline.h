#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace wakedb::loading {

/// Where in a schema a mistake lies.
struct Place {
  std::string file;              ///< "tasks.fbs", or with its line: "tasks.fbs:7"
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

/// The lines on which one file's declarations and their fields begin, which FlatBuffers' parser
/// does not keep. It views what the tokens do.
class DeclarationLines {
 public:
  DeclarationLines(const std::vector<Token>& tokens, std::string file);

  /// "tasks.fbs:7", or the file alone if two of its namespaces have this name.
  std::string where(std::string_view declaration, std::string_view field = {}) const;

 private:
  std::string file_;
  std::multimap<std::pair<std::string_view, std::string_view>, std::size_t> lines_;
};

/// Refuses the mistakes that leave no trace once parsed, such as a repeated attribute.
void check_outline(const std::vector<Token>& tokens, std::string_view file);

/// The first "(" from `from` on that begins the attributes of an enum's value or a union's member.
const Token* attribute_of_value(const std::vector<Token>& tokens, const Token* from);

/// Whether they hold the statement `attribute "NAME";`.
bool declares_attribute(const std::vector<Token>& tokens, std::string_view name);

/// It may only ever be loosened: see keeps_the_rules().
bool is_identifier(std::string_view text);

}  // namespace wakedb::loading
