#include "load/schema_outline.h"

#include <fmt/format.h>
#include <wakedb/error.h>

#include <algorithm>
#include <set>

#include "load/nearest_name.h"

namespace wakedb::loading {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_';
}

bool is_quote(char c) { return c == '"' || c == '\''; }

std::string_view unquoted(std::string_view token) {
  return is_quote(token[0]) ? token.substr(1, token.size() - 2) : token;
}

// The length of the token, comment or space that `rest` starts with.
std::size_t piece_length(std::string_view rest) {
  if (rest.starts_with("//")) return std::min(rest.find_first_of("\r\n"), rest.size());
  if (rest.starts_with("/*")) return std::min(rest.find("*/", 2), rest.size() - 2) + 2;
  std::size_t end = 1;
  if (is_quote(rest[0])) {
    while (end < rest.size() && rest[end] != rest[0]) end += rest[end] == '\\' ? 2U : 1U;
    return std::min(end + 1, rest.size());
  }
  if (!is_word_character(rest[0])) return 1;
  while (end < rest.size() && (is_word_character(rest[end]) || rest[end] == '.')) ++end;
  return end;
}

std::vector<Token> split(std::string_view text) {
  std::vector<Token> tokens;
  std::size_t line = 1;
  std::size_t column = 0;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, piece_length(text));
    if (!piece.starts_with("//") && !piece.starts_with("/*") &&
        piece.find_first_of(" \t\r\n") != 0) {
      tokens.push_back({piece, line, column});
    }
    for (const char c : piece) {
      line += c == '\n' ? 1 : 0;
      column = c == '\n' ? 0 : column + 1;
    }
    text.remove_prefix(piece.size());
  }
  return tokens;
}

bool opens_declaration(std::string_view word) {
  return word == "table" || word == "struct" || word == "enum" || word == "union" ||
         word == "rpc_service";
}

}  // namespace

void Place::refuse(std::string_view mistake) const {
  std::string where = file;
  if (!declaration.empty()) where += ": " + declaration;
  if (!field.empty()) where += ", field " + field;
  throw Error(ErrorCode::invalid_schema, fmt::format("{}: {}", where, mistake));
}

Place Token::place_in(std::string_view file) const {
  return {fmt::format("{}:{}", file, line),
          is_identifier(declaration) ? fmt::format("{} {}", keyword, declaration) : "",
          std::string(is_identifier(field) ? field : "")};
}

std::vector<Token> outline(std::string_view text) {
  std::vector<Token> tokens = split(text);
  std::string_view keyword;
  std::string_view declaration;
  std::string_view field;
  std::string_view previous = ";";
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    Token& token = tokens[i];
    if (previous == "}") keyword = declaration = field = {};
    const bool starts_statement = previous == ";" || previous == "{" || previous == "}";
    if (starts_statement && !keyword.empty()) {
      if (keyword == "table" || keyword == "struct") field = token.text;
    } else if (starts_statement && opens_declaration(token.text) && i + 1 < tokens.size()) {
      keyword = token.text;
      declaration = tokens[i + 1].text;
    }
    token.keyword = keyword;
    token.declaration = declaration;
    token.field = field;
    previous = token.text;
  }
  return tokens;
}

DeclarationLines::DeclarationLines(const std::vector<Token>& tokens, std::string file)
    : file_(std::move(file)) {
  for (const Token& token : tokens) {
    const std::string_view name = token.field.empty() ? token.declaration : token.field;
    if (token.text.data() != name.data()) continue;
    lines_.emplace(std::pair(token.declaration, token.field), token.line);
  }
}

std::string DeclarationLines::where(std::string_view declaration, std::string_view field) const {
  const auto [first, end] = lines_.equal_range({declaration, field});
  return std::distance(first, end) == 1 ? fmt::format("{}:{}", file_, first->second) : file_;
}

void check_outline(const std::vector<Token>& tokens, std::string_view file) {
  std::set<std::string_view> attributes;
  int depth = 0;
  std::string_view previous;
  for (const Token& token : tokens) {
    const auto refuse = [&](std::string_view mistake) { token.place_in(file).refuse(mistake); };
    if (const auto byte = static_cast<unsigned char>(token.text[0]); byte < ' ' || byte > '~') {
      refuse(
          fmt::format("column {} has a character that is not plain ASCII, such as a no-break "
                      "space or a curly quote; only comments and strings may",
                      token.column + 1));
    }
    if (token.text == "{" && token.keyword.empty()) refuse("a schema may not hold data");
    if (depth == 1 && (previous == "(" || previous == ",")) {
      const std::string_view name = unquoted(token.text);
      if (!attributes.insert(name).second) {
        refuse(fmt::format("the attribute {} is repeated{}", quoted_name(name),
                           name == "index" || name == "unique"
                               ? "; list all secondary indexes in one, as \"a=field; b=field\""
                               : ""));
      }
    }
    if (depth == 1 && previous == ":" && (token.text == "true" || token.text == "false")) {
      refuse("an attribute that is on or off takes no value: write its name, or leave it out");
    }
    if (token.text == "(") ++depth;
    if (token.text == ")" && --depth == 0) attributes.clear();
    previous = token.text;
  }
}

const Token* attribute_of_value(const std::vector<Token>& tokens, const Token* from) {
  bool in_braces = false;
  for (const Token& token : tokens) {
    if (token.text == "{" || token.text == "}") in_braces = token.text == "{";
    const bool lists_values = token.keyword == "enum" || token.keyword == "union";
    if (in_braces && lists_values && token.text == "(" && &token >= from) return &token;
  }
  return nullptr;
}

bool declares_attribute(const std::vector<Token>& tokens, std::string_view name) {
  const auto declares = [&](const Token& lead, const Token& next) {
    return lead.keyword.empty() && lead.text == "attribute" && unquoted(next.text) == name;
  };
  return std::ranges::adjacent_find(tokens, declares) != tokens.end();
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_word_character);
}

}  // namespace wakedb::loading
