#include "program/terminal_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <clocale>
#include <cstdint>
#include <cwchar>

namespace wakedb::program {
namespace {

// One character as it is shown.
struct Glyph {
  std::string text;
  std::size_t width = 0;
  std::uint32_t code = 0;
};

Glyph escape(std::string text, std::uint32_t code) {
  const std::size_t width = text.size();
  return {std::move(text), width, code};
}

bool reorders_text(wchar_t code) {
  return (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

// Removes the first character from `text`, which is UTF-8 whatever the user's locale.
Glyph take_glyph(std::string_view& text) {
  const std::string_view start = text;
  const auto byte = static_cast<std::uint8_t>(text[0]);
  text.remove_prefix(1);
  if (byte >= ' ' && byte <= '~') return {std::string(1, start[0]), 1, byte};
  if (const std::size_t known = std::string_view("\n\r\t").find(start[0]); known < 3) {
    return escape({'\\', "nrt"[known]}, byte);
  }

  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = ::uselocale(utf8);
  wchar_t code = 0;
  std::mbstate_t state{};
  const std::size_t length = std::mbrtowc(&code, start.data(), start.size(), &state);
  const int width = ::wcwidth(code);
  ::uselocale(previous);

  if (length > start.size()) return escape(fmt::format("\\x{:02x}", byte), byte);
  if (length > 1) text.remove_prefix(length - 1);
  const auto number = std::bit_cast<std::uint32_t>(code);
  if (code == 0 || width < 0 || reorders_text(code)) {
    return escape(
        code > 0xFFFF ? fmt::format("\\U{:08x}", number) : fmt::format("\\u{:04x}", number),
        number);
  }
  return {std::string(start.substr(0, length)), static_cast<std::size_t>(width), number};
}

}  // namespace

std::string printable(std::string_view text) { return clipped(text, SIZE_MAX); }

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += take_glyph(text).width;
  return width;
}

bool may_look_alike(std::string_view left, std::string_view right) {
  // What each column shows: a character of ASCII, or 0 for any other, which may imitate one.
  const auto columns_of = [](std::string_view text) {
    std::string columns;
    while (!text.empty()) {
      const Glyph glyph = take_glyph(text);
      const bool is_ascii = static_cast<std::uint8_t>(glyph.text[0]) < 0x80;
      columns += is_ascii ? glyph.text : std::string(glyph.width, '\0');
    }
    return columns;
  };
  std::string one = columns_of(left);
  std::string other = columns_of(right);
  const std::size_t width = std::max(one.size(), other.size());
  one.resize(width, ' ');
  other.resize(width, ' ');
  return std::ranges::equal(one, other, [](char a, char b) { return a == b || a == 0 || b == 0; });
}

std::string code_points(std::string_view text, std::size_t most) {
  std::string listed;
  for (std::size_t count = 0; !text.empty(); ++count) {
    if (count == most) return listed + " …";
    listed += fmt::format("{}U+{:04X}", count == 0 ? "" : " ", take_glyph(text).code);
  }
  return listed;
}

std::string clipped(std::string_view text, std::size_t columns) {
  std::string shown;
  std::size_t width = 0;
  std::size_t bytes_before_ellipsis = 0;
  while (!text.empty()) {
    const Glyph glyph = take_glyph(text);
    width += glyph.width;
    if (width > columns) return shown.substr(0, bytes_before_ellipsis) + "…";
    shown += glyph.text;
    if (width < columns) bytes_before_ellipsis = shown.size();
  }
  return shown;
}

}  // namespace wakedb::program
