#include "row/json_text.h"

#include <wakedb/json_string.h>
#include <wakedb/limits.h>

#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>

#include "row/row_layout.h"
#include "row/utf8.h"

namespace wakedb {
namespace detail {
namespace {

bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

// The first byte from `at` on that is a quote, a backslash or not printable ASCII.
std::size_t skip_plain(std::string_view text, std::size_t at) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  for (; at + 8 <= text.size(); at += 8) {
    // Each term sets the top bit of the bytes that it looks for. A borrow or carry can mark others,
    // but only after a true match.
    const auto word = load<std::uint64_t>(text.data() + at);
    const std::uint64_t marks = (word | (word + ones) | (word - ones * ' ') |
                                 ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones)) &
                                ones * 0x80;
    if (marks != 0) return at + static_cast<std::size_t>(std::countr_zero(marks)) / 8;
  }
  for (; at < text.size(); ++at) {
    const auto byte = static_cast<std::uint8_t>(text[at]);
    if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\') break;
  }
  return at;
}

// Escapes the control character that begins `text`, and returns its length: 0 if there is none.
std::size_t escape_control(std::string& out, std::string_view text) {
  const bool two_bytes = text.size() >= 2 && text[0] == '\xC2';
  const auto code = static_cast<std::uint8_t>(text[two_bytes ? 1 : 0]);
  if (two_bytes ? code < 0x80 || code > 0x9F : code >= ' ' && code != 0x7F) return 0;
  if (const std::size_t known = std::string_view("\b\f\n\r\t").find(static_cast<char>(code));
      known != std::string_view::npos) {
    out += '\\';
    out += "bfnrt"[known];
  } else {
    constexpr std::string_view digits = "0123456789abcdef";
    out += "\\u00";
    out += digits[code >> 4];
    out += digits[code & 15];
  }
  return two_bytes ? 2 : 1;
}

class SyntaxChecker {
 public:
  explicit SyntaxChecker(std::string_view text) : text_(text) {}

  bool check() {
    if (!value(0)) return false;
    skip_space();
    return at_ == text_.size();
  }

  bool too_deep() const { return too_deep_; }
  // What follows the place at which the check failed.
  std::string_view rest() const { return text_.substr(at_); }

 private:
  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }

  void skip_space() {
    while (is_space(peek())) ++at_;
  }

  bool take(char c) {
    if (peek() != c) return false;
    ++at_;
    return true;
  }

  bool take(std::string_view word) {
    if (!text_.substr(at_).starts_with(word)) return false;
    at_ += word.size();
    return true;
  }

  bool token(char c) {
    skip_space();
    return take(c);
  }

  bool value(std::size_t depth) {
    if (token('"')) return rest_of_string();
    if (take('{')) return rest_of_container('}', depth + 1);
    if (take('[')) return rest_of_container(']', depth + 1);
    return take("null") || take("true") || take("false") || number();
  }

  bool rest_of_container(char close, std::size_t depth) {
    too_deep_ = depth > limits::nesting_depth;
    if (too_deep_) return false;
    if (token(close)) return true;
    do {
      if (close == '}' && !(token('"') && rest_of_string() && token(':'))) return false;
      if (!value(depth)) return false;
    } while (token(','));
    return take(close);
  }

  bool digits() {
    const std::size_t start = at_;
    while (peek() >= '0' && peek() <= '9') ++at_;
    return at_ > start;
  }

  bool number() {
    take('-');
    if (!take('0') && !digits()) return false;
    if (take('.') && !digits()) return false;
    if (!take('e') && !take('E')) return true;
    if (!take('+')) take('-');
    return digits();
  }

  bool rest_of_string() {
    for (;;) {
      at_ = skip_plain(text_, at_);
      const auto byte = static_cast<std::uint8_t>(peek());
      if (byte < ' ') return false;
      ++at_;
      if (byte == '"') return true;
      if (byte == '\\' && !rest_of_escape()) return false;
    }
  }

  // Half a surrogate pair is refused: it has no UTF-8 form, and many readers fail on it.
  bool rest_of_escape() {
    if (std::string_view("\"\\/bfnrt").find(peek()) != std::string_view::npos) return take(peek());
    std::uint16_t unit = 0;
    if (!code_unit(unit)) return false;
    if ((unit & 0xF800) != 0xD800) return true;
    return unit < 0xDC00 && take('\\') && code_unit(unit) && (unit & 0xFC00) == 0xDC00;
  }

  bool code_unit(std::uint16_t& unit) {
    if (!take('u') || text_.size() - at_ < 4) return false;
    const char* start = text_.data() + at_;
    at_ += 4;
    return std::from_chars(start, start + 4, unit, 16).ptr == start + 4;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  bool too_deep_ = false;
};

}  // namespace

bool is_json(std::string_view text) {
  return text.find_first_of("\r\n") == std::string_view::npos && SyntaxChecker(text).check();
}

void require_json(const TableDef& table, const Place& place, std::string_view text) {
  SyntaxChecker checker(text);
  if (checker.check()) return;
  if (checker.too_deep()) refuse_depth(table, place);
  if (checker.rest().starts_with("NaN") || checker.rest().starts_with("Infinity")) {
    refuse(table, place,
           R"(a bare NaN or Infinity is not valid JSON; write "NaN", "Infinity" or "-Infinity")");
  }
  refuse(table, place, "the value is not valid JSON in UTF-8");
}

void append_minified_json(std::string& out, std::string_view text) {
  std::size_t copied = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); at = in_string ? skip_plain(text, at + 1) : at + 1) {
    const char c = text[at];
    if (c == '"') {
      in_string = !in_string;
    } else if (c == '\\') {
      ++at;
    } else if (in_string ? c == '\x7F' || c == '\xC2' : is_space(c)) {
      out += text.substr(copied, at - copied);
      copied = at + (in_string ? escape_control(out, text.substr(at)) : 1);
    }
  }
  out += text.substr(copied);
}

}  // namespace detail

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  for (;;) {
    const std::size_t plain = detail::skip_plain(text, 0);
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    std::size_t length = detail::escape_control(out, text);
    if (length == 0) {
      if (text[0] == '"' || text[0] == '\\') out += '\\';
      length = detail::utf8_character_bytes(text);
      out += length != 0 ? text.substr(0, length) : "\xEF\xBF\xBD";
    }
    text.remove_prefix(length != 0 ? length : 1);
  }
  out += '"';
}

}  // namespace wakedb
