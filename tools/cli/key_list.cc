#include "key_list.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <wakedb/json.h>
#include <wakedb/limits.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "import/field_names.h"
#include "program/json_input.h"
#include "program/json_parts.h"
#include "program/json_string.h"
#include "program/text_parts.h"
#include "refuse.h"

namespace wakedb::cli {
namespace {

/// Cuts text at LF, CRLF or CR.
class InputLines {
 public:
  explicit InputLines(program::TextInput& input) : input_(input) {}

  /// Valid until the next call. Empty at the end.
  std::optional<std::string_view> next() {
    ++number_;
    if (ended_with_return_ && has_byte_at(0) && text_[start_] == '\n') ++start_;
    std::size_t length = 0;
    while (has_byte_at(length) && !is_break(text_[start_ + length])) {
      if (++length <= limits::transaction_bytes) continue;
      throw Error(ErrorCode::limit_exceeded, "the line is too long to be a key or a row");
    }
    const std::string_view rest = std::string_view(text_).substr(start_);
    if (rest.empty()) return std::nullopt;
    ended_with_return_ = rest.substr(length).starts_with('\r');
    last_start_ = start_;
    start_ += std::min(length + 1, rest.size());
    return rest.substr(0, length);
  }

  std::uint64_t number() const { return number_; }

  /// Returns the last line and all after it to the input, where it keeps its number.
  void give_back() { input_.unread(std::string(number_ - 1, '\n') + text_.substr(last_start_)); }

 private:
  static bool is_break(char byte) { return byte == '\n' || byte == '\r'; }

  bool has_byte_at(std::size_t offset) {
    if (start_ + offset < text_.size()) return true;
    text_.erase(0, std::exchange(start_, 0));
    return input_.read_some(text_);
  }

  program::TextInput& input_;
  std::string text_;
  std::size_t start_ = 0;
  std::size_t last_start_ = 0;
  std::uint64_t number_ = 0;
  bool ended_with_return_ = false;
};

/// The key within a row, as an array. The other members may be of any version of the schema.
std::string key_within(const TableDef& table, std::string_view object) {
  const std::vector<program::JsonMember> members = program::json_members(object);
  std::vector<std::string_view> parts;
  for (const FieldPath& part : table.primary_key) {
    const auto count = std::ranges::count(members, part.name, &program::JsonMember::name);
    if (count != 1) {
      refuse(fmt::format("member \"{}\" of the key is {}", part.name,
                         count == 0 ? "missing" : "repeated"));
    }
    parts.push_back(std::ranges::find(members, part.name, &program::JsonMember::name)->value);
  }
  return fmt::format("[{}]", fmt::join(parts, ","));
}

/// The key on a line that is not blank, as an array.
std::string key_on_line(const TableDef& table, std::string_view line) {
  if (!program::is_utf8(line)) refuse("it is not UTF-8: save the file as UTF-8 or UTF-16");
  const std::string_view text = program::trimmed(line);
  const bool is_json = text[0] == '[' || text[0] == '{' || text[0] == '"';
  if (is_json && !program::is_one_json_value(text)) {
    refuse(R"(it is not one whole JSON value. Write text that begins with [, { or " as ["[a"])");
  }
  if (text[0] == '[') return std::string(text);
  if (text[0] == '{') return key_within(table, text);
  if (table.primary_key.size() > 1) {
    std::vector<std::string_view> names;
    names.reserve(table.primary_key.size());
    for (const FieldPath& part : table.primary_key) names.emplace_back(part.name);
    refuse(fmt::format("the key of table \"{}\" has {} parts, so write it as a JSON array: [{}]",
                       table.name, names.size(), fmt::join(names, ",")));
  }
  // The text with the space and the text without it are the keys of two rows.
  if (!is_json && text != line && table.primary_key[0].leaf().kind == Kind::string) {
    refuse("it begins or ends with a space. Remove that, or put the key in double quotes");
  }
  return fmt::format("[{}]", is_json ? std::string(text) : program::json_string(text));
}

std::vector<Value> key_values(const TableDef& table, std::string_view array) {
  const RowBuffer holder = key_from_json(table, array);
  std::vector<Value> values;
  std::size_t text_bytes = 0;
  for (const FieldPath& part : table.primary_key) {
    const Value value = read_field(holder.row(), part);
    const auto* text = std::get_if<std::string_view>(&value.variant());
    text_bytes += text != nullptr ? text->size() : 0;
    values.push_back(text != nullptr ? Value(std::string(*text)) : value);
  }
  if (text_bytes > limits::primary_key_bytes) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("the key is over the limit of {} bytes", limits::primary_key_bytes));
  }
  return values;
}

/// Whether a file that begins with this line holds objects, laid out otherwise than one a line.
bool opens_json_document(std::string_view text) {
  if (text.starts_with('{')) return !text.ends_with('}');
  return text == "[" ||
         (text.starts_with('[') && program::trimmed(text.substr(1)).starts_with('{'));
}

bool names_the_key(const TableDef& table, std::string_view text) {
  if (text.size() > 1 && text.starts_with('"') && text.ends_with('"')) {
    text = text.substr(1, text.size() - 2);
  }
  return table.primary_key.size() == 1 && folded(text) == folded(table.primary_key[0].name);
}

class KeyListReader {
 public:
  KeyListReader(program::TextInput& input, const TableDef& table)
      : input_(input), table_(table), lines_(input) {}

  KeyList read() && {
    try {
      read_lines();
    } catch (const Error& error) {
      throw Error(error.code(),
                  fmt::format("{}, line {}: {}", input_.name(), line(), error.what()));
    }
    // An export that failed must not pass for a list that was dealt with.
    if (list_.keys.empty()) refuse(fmt::format("{} holds no key", input_.name()));
    return std::move(list_);
  }

 private:
  std::uint64_t line() const { return objects_ ? objects_->line() : lines_.number(); }

  void add(std::string_view array) {
    list_.keys.push_back(key_values(table_, array));
    list_.lines.push_back(line());
  }

  void read_lines() {
    bool is_first = true;
    while (const std::optional<std::string_view> whole = lines_.next()) {
      const std::string_view text = program::trimmed(*whole);
      if (text.empty()) continue;
      if (is_first && opens_json_document(text)) return read_objects();
      const bool is_name = std::exchange(is_first, false) && names_the_key(table_, text);
      try {
        add(key_on_line(table_, *whole));
        list_.first_may_be_heading = list_.first_may_be_heading || is_name;
      } catch (const Error&) {
        if (!is_name) throw;
      }
    }
  }

  void read_objects() {
    lines_.give_back();
    objects_.emplace(input_);
    while (const auto object = next_object()) add(key_within(table_, *object));
  }

  std::optional<std::string_view> next_object() {
    try {
      return objects_->next();
    } catch (const Error& error) {
      if (!list_.keys.empty()) throw;
      throw Error(error.code(),
                  fmt::format("{}. Only rows may take several lines or share an array; write other "
                              "keys one a line",
                              error.what()));
    }
  }

  program::TextInput& input_;
  const TableDef& table_;
  InputLines lines_;
  std::optional<program::JsonInput> objects_;
  KeyList list_;
};

}  // namespace

KeyList read_key_list(program::TextInput& input, const TableDef& table) {
  return KeyListReader(input, table).read();
}

}  // namespace wakedb::cli
