#include "program/json_input.h"

#include <fmt/format.h>
#include <wakedb/error.h>
#include <wakedb/limits.h>

#include <algorithm>

#include "program/json_parts.h"

namespace wakedb::program {
namespace {

// A longer string fits in no row, even if it is base64, which takes four characters for three
// bytes.
constexpr std::uint64_t most_string_characters = limits::row_bytes / 3 * 4 + 4;

constexpr auto is_blank = [](int c) { return c == ' ' || c == '\t'; };

bool is_line_end(int c) { return c == '\n' || c == '\r'; }

bool is_in_word(int c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '-' ||
         c == '+' || c == '.';
}

}  // namespace

// It goes no further than the text at hand.
template <typename Predicate>
void JsonInput::skip_while(const Predicate& matches) {
  const auto found =
      std::find_if_not(text_.begin() + static_cast<std::ptrdiff_t>(at_), text_.end(),
                       [&](char c) { return matches(static_cast<std::uint8_t>(c)); });
  at_ = static_cast<std::size_t>(found - text_.begin());
}

std::optional<std::string_view> JsonInput::next() {
  object_start_.reset();
  if (!find_object()) return std::nullopt;
  if (peek() != '{') refuse("an object, which begins with {");
  object_start_ = offset();
  object_line_ = line_;
  read_container(1);
  const std::size_t size = offset() - *object_start_;
  if (layout_ == Layout::lines) finish_line();
  check_size();
  return std::string_view(text_).substr(*object_start_ - text_start_, size);
}

bool JsonInput::skip_refused_line() {
  if (layout_ != Layout::lines) return false;
  const std::uint64_t refused_line = line();
  // A line that was cut short shows its fault only where the next one begins.
  if (line_ != refused_line) return line_ == refused_line + 1 && offset() == line_start_;
  object_start_.reset();
  while (peek() != end_of_input && !is_line_end(peek())) {
    skip_while([](int c) { return !is_line_end(c); });
  }
  return true;
}

bool JsonInput::find_object() {
  skip_space();
  // Files that were joined end to end keep their byte-order marks.
  while (take('\xEF')) {
    if (!take('\xBB') || !take('\xBF')) refuse("an object, which begins with {");
    skip_space();
  }
  if (layout_ == Layout::unknown) {
    layout_ = take('[') ? Layout::array : Layout::lines;
    skip_space();
    if (layout_ == Layout::array && peek() != ']') return true;
  }
  if (layout_ == Layout::lines) return peek() != end_of_input;
  if (layout_ == Layout::array) {
    const bool more = take(',');
    if (!more && !take(']')) refuse("a comma or ]");
    skip_space();
    if (more && peek() == ']') refuse("no comma before the ]");
    if (more) return true;
    layout_ = Layout::finished;
  }
  if (peek() != end_of_input) refuse("nothing after the array");
  return false;
}

void JsonInput::read_container(std::size_t depth) {
  if (depth > deepest_json) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("nesting is over the limit of {} deep", limits::nesting_depth));
  }
  const bool is_object = text_[at_++] == '{';
  const char close = is_object ? '}' : ']';
  skip_space();
  if (take(close)) return;
  do {
    skip_space();
    if (peek() == close) refuse(fmt::format("no comma before the {}", close));
    if (is_object) {
      if (peek() != '"') refuse("a member's name in double quotes");
      read_string();
      skip_gap();
      if (!take(':')) refuse("a colon");
      skip_gap();
    }
    read_value(depth);
    skip_gap();
  } while (take(','));
  if (!take(close)) refuse(is_object ? "a comma or }" : "a comma or ]");
}

void JsonInput::read_value(std::size_t depth) {
  const int first = peek();
  if (first == '{' || first == '[') return read_container(depth + 1);
  if (first == '"') return read_string();
  if (!is_in_word(first)) refuse("a value");
  while (is_in_word(peek())) ++at_;
}

void JsonInput::read_string() {
  ++at_;
  // An escape counts as one character, so this moves on by the rest of its length.
  std::uint64_t start = offset();
  for (;;) {
    skip_while([](int c) { return c != '"' && c != '\\' && c >= ' '; });
    if (offset() > start + most_string_characters) {
      throw Error(
          ErrorCode::limit_exceeded,
          fmt::format("a string is over the limit of {} bytes for a whole row", limits::row_bytes));
    }
    if (take('"')) return;
    if (take('\\')) start += peek() == 'u' ? 5U : 1U;
    const int next = peek();
    if (next == end_of_input || is_line_end(next)) refuse("a closing quote");
    if (next < ' ') refuse("an escape such as \\t in place of a control character");
    ++at_;
  }
}

void JsonInput::finish_line() {
  skip_blanks();
  if (peek() != end_of_input && !is_line_end(peek())) refuse("nothing after the object");
}

bool JsonInput::take(char wanted) {
  if (peek() != static_cast<std::uint8_t>(wanted)) return false;
  ++at_;
  return true;
}

bool JsonInput::refill() {
  check_size();
  const std::size_t used = object_start_ ? *object_start_ - text_start_ : at_;
  text_.erase(0, used);
  text_start_ += used;
  at_ -= used;
  return input_.read_some(text_);
}

void JsonInput::skip_blanks() {
  while (is_blank(peek())) skip_while(is_blank);
}

// The space before or after a value, where formatters seldom end an object's first line.
void JsonInput::skip_gap() {
  skip_blanks();
  if (patience_ && layout_ == Layout::lines && line_ == object_line_ && is_line_end(peek()) &&
      text_.find_first_not_of(" \t\r\n", at_) == std::string::npos &&
      !input_.has_more_within(*patience_)) {
    refuse(fmt::format("the rest of the object, but the pipe gave nothing more for {} seconds",
                       patience_->count()));
  }
  skip_space();
}

void JsonInput::skip_space() {
  for (skip_blanks(); is_line_end(peek()); skip_blanks()) {
    const bool line_is_empty = line_start_ == offset();
    const char end = text_[at_++];
    if (end == '\r' || !after_carriage_return_ || !line_is_empty) ++line_;
    after_carriage_return_ = end == '\r';
    line_start_ = offset();
  }
}

// The limit is on an object, so that an array on one line may be of any length.
void JsonInput::check_size() const {
  if (object_start_ && offset() - *object_start_ > limits::input_line_bytes) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("the line is over the limit of {} bytes", limits::input_line_bytes));
  }
}

void JsonInput::refuse(std::string_view expected) {
  std::string place = fmt::format("column {}", offset() - line_start_ + 1);
  if (line_ != line()) place = fmt::format("line {}, {}", line_, place);
  if (is_line_end(peek())) place = "the end of the line, " + place;
  if (peek() == end_of_input) place = "the end of the input";
  std::string_view hint;
  if (peek() == '/' || peek() == '#') hint = "; JSON has no comments";
  if (peek() == '`') hint = "; remove the Markdown fence around it";
  throw Error(ErrorCode::invalid_argument,
              fmt::format("invalid JSON at {}: expected {}{}", place, expected, hint));
}

}  // namespace wakedb::program
