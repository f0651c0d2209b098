#include "program/json_parts.h"

#include <fmt/format.h>
#include <simdjson.h>
#include <wakedb/error.h>

#include <utility>

namespace wakedb::program {
namespace {

// Cuts values off the front of a text by its quotes and brackets alone. simdjson would first copy
// and index the text, which takes seven times its size.
class Cutter {
 public:
  explicit Cutter(std::string_view text) : text_(text) {
    if (!is_utf8(text)) {
      throw Error(ErrorCode::invalid_argument, "the text is not valid UTF-8; save it as UTF-8");
    }
  }

  // Calls `cut_part` at each part of the object or array that comes next.
  template <typename CutPart>
  void each_part(char open, char close, const CutPart& cut_part) {
    expect(open);
    if (take(close)) return;
    do {
      cut_part();
    } while (take(','));
    expect(close);
  }

  std::string name() {
    const std::string_view quoted = value();
    if (quoted[0] != '"') reject();
    expect(':');
    return json_unquoted(quoted);
  }

  // Never empty.
  std::string_view value() {
    skip_space();
    const std::size_t start = at_;
    if (peek() == '"') {
      skip_string();
    } else if (peek() == '{' || peek() == '[') {
      skip_container();
    } else {
      while (!ends_word(peek())) ++at_;
    }
    if (at_ == start) reject();
    return text_.substr(start, at_ - start);
  }

 private:
  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }

  static bool ends_word(char c) {
    return static_cast<unsigned char>(c) <= ' ' || c == ',' || c == ':' || c == '"' || c == '{' ||
           c == '}' || c == '[' || c == ']';
  }

  void skip_space() {
    while (peek() == ' ' || peek() == '\n' || peek() == '\r' || peek() == '\t') ++at_;
  }

  bool take(char wanted) {
    skip_space();
    if (peek() != wanted) return false;
    ++at_;
    return true;
  }

  void expect(char wanted) {
    if (!take(wanted)) reject();
  }

  // The closing quote is the first that follows an even number of backslashes.
  void skip_string() {
    do {
      at_ = text_.find('"', at_ + 1);
      if (at_ == std::string_view::npos) reject();
    } while ((at_ - 1 - text_.find_last_not_of('\\', at_ - 1)) % 2 != 0);
    ++at_;
  }

  void skip_container() {
    std::size_t depth = 0;
    do {
      if (at_ == text_.size()) reject();
      const char next = text_[at_];
      if (next == '"') {
        skip_string();
        continue;
      }
      ++at_;
      if (next == '}' || next == ']') --depth;
      if ((next == '{' || next == '[') && ++depth > deepest_json) {
        throw Error(ErrorCode::limit_exceeded,
                    fmt::format("nesting is over the limit of {} deep", limits::nesting_depth));
      }
    } while (depth != 0);
  }

  [[noreturn]] static void reject() {
    throw Error(ErrorCode::invalid_argument,
                "invalid JSON: a value, comma, colon or bracket is missing or out of place");
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace

void for_each_json_member(std::string_view object, const std::function<void(JsonMember)>& visit) {
  Cutter cutter(object);
  cutter.each_part('{', '}', [&] { visit({cutter.name(), cutter.value()}); });
}

void for_each_json_element(std::string_view array,
                           const std::function<void(std::string_view)>& visit) {
  Cutter cutter(array);
  cutter.each_part('[', ']', [&] { visit(cutter.value()); });
}

std::vector<JsonMember> json_members(std::string_view object) {
  std::vector<JsonMember> members;
  for_each_json_member(object, [&](JsonMember member) { members.push_back(std::move(member)); });
  return members;
}

std::vector<std::string_view> json_elements(std::string_view array) {
  std::vector<std::string_view> elements;
  for_each_json_element(array, [&](std::string_view element) { elements.push_back(element); });
  return elements;
}

std::string json_unquoted(std::string_view quoted) {
  if (quoted.find('\\') == std::string_view::npos) {
    return std::string(quoted.substr(1, quoted.size() - 2));
  }
  thread_local simdjson::ondemand::parser parser;
  const simdjson::padded_string padded(quoted);
  std::string_view content;
  const simdjson::error_code error = parser.iterate(padded).get_string().get(content);
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error != simdjson::SUCCESS) {
    throw Error(ErrorCode::invalid_argument, "invalid JSON: a string has a bad escape");
  }
  return std::string(content);
}

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

bool is_one_json_value(std::string_view text) {
  try {
    return Cutter(text).value().size() == text.size();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace wakedb::program
