#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace wakedb::program {

/// Nobody reads standard output any more, as after `| head`. The program ends quietly, with 0.
class OutputClosed : public std::runtime_error {
 public:
  OutputClosed() : std::runtime_error("standard output was closed") {}
};

enum class Style { plain, bold, faint, red, green, yellow, cyan };

/// Standard output, buffered. One thread at a time may use it. Writing throws OutputClosed, or
/// ErrorCode::io for any other failure.
class Output {
 public:
  /// With `json`, even a terminal gets what a pipe would.
  explicit Output(bool json);
  /// Writes what is left, so that all that came before a failure is shown. Call flush() to learn
  /// whether writing works.
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  /// Whether to print for a person. If not, print JSON Lines.
  bool for_people() const { return for_people_; }
  /// The terminal's width.
  std::size_t columns() const { return columns_; }
  /// Any text, made printable(), and in `style` if colour is wanted.
  std::string styled(Style style, std::string_view text) const;

  /// These write their bytes as they are.
  void write(std::string_view text);
  void line(std::string_view text);
  void flush();

 private:
  // Empties the buffer, and returns errno or 0.
  int drain() noexcept;

  bool for_people_;
  bool colour_;
  std::size_t columns_ = 80;
  std::string buffer_;
};

}  // namespace wakedb::program
