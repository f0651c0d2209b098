#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "program/text_input.h"

namespace wakedb::program {

/// Cuts a stream into JSON objects: one a line, each over several lines, or all in one array. It
/// holds one object at a time, and never waits for input beyond that object's last line.
///
/// It checks the structure, so a fault is found where it lies. The content of strings and numbers
/// is left to whoever reads the object. Messages never quote the input, which may hold secrets.
class JsonInput {
 public:
  /// `input` must outlive it. Give a `patience` if its writer may wait for an answer to each line.
  /// A line that ends in the middle of an object, other than after { [ or a comma, is then refused
  /// if nothing follows it for that long, so that the two do not wait for each other.
  explicit JsonInput(TextInput& input, std::optional<std::chrono::seconds> patience = {})
      : input_(input), patience_(patience) {}

  /// The next object, valid until the next call. Empty at the end. Throws
  /// ErrorCode::invalid_argument or limit_exceeded, after which it may be called again only if
  /// skip_refused_line() returns true.
  std::optional<std::string_view> next();

  /// Passes over the line that next() has refused. False if there is no telling where the next
  /// object begins, because the refused one lies in an array or takes several lines.
  bool skip_refused_line();

  /// Where the object that was last returned or refused begins, counting from 1.
  std::uint64_t line() const { return object_start_ ? object_line_ : line_; }

 private:
  enum class Layout { unknown, lines, array, finished };
  static constexpr int end_of_input = -1;

  bool find_object();
  void read_container(std::size_t depth);
  void read_value(std::size_t depth);
  void read_string();
  void finish_line();

  int peek() {
    return at_ < text_.size() || refill() ? static_cast<std::uint8_t>(text_[at_]) : end_of_input;
  }
  std::uint64_t offset() const { return text_start_ + at_; }
  bool take(char wanted);
  bool refill();
  template <typename Predicate>
  void skip_while(const Predicate& matches);
  void skip_blanks();
  void skip_gap();
  void skip_space();
  void check_size() const;
  [[noreturn]] void refuse(std::string_view expected);

  TextInput& input_;
  std::optional<std::chrono::seconds> patience_;
  Layout layout_ = Layout::unknown;
  std::string text_;
  std::size_t at_ = 0;

  // These offsets count from the start of the stream, and text_ begins at the first.
  std::uint64_t text_start_ = 0;
  std::uint64_t line_start_ = 0;
  std::optional<std::uint64_t> object_start_;

  std::uint64_t line_ = 1;
  std::uint64_t object_line_ = 1;
  bool after_carriage_return_ = false;
};

}  // namespace wakedb::program
