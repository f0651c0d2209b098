#pragma once

#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

namespace wakedb {

/// A string_view that keeps its own copy of the text, so that it may be made from a temporary.
/// Unlike std::string it is made from any text without a cast, and it can be a constant.
class OwnedText : public std::string_view {
 public:
  constexpr OwnedText() = default;
  constexpr OwnedText(const char* text, std::size_t size) : std::string_view(text, size) {
    // The compiler accepts a constant only if the text that it views is one too.
    if (!std::is_constant_evaluated()) take_copy();
  }
  constexpr OwnedText(std::string_view text) : OwnedText(text.data(), text.size()) {}
  template <typename Text>
    requires(std::convertible_to<const Text&, std::string_view> &&
             !std::derived_from<Text, std::string_view>)
  constexpr OwnedText(const Text& text) : OwnedText(std::string_view(text)) {}

  constexpr OwnedText(const OwnedText& other) : std::string_view(other) {
    if (other.copy_ != nullptr) take_copy();
  }
  constexpr OwnedText(OwnedText&& other) noexcept { swap(other); }
  constexpr OwnedText& operator=(OwnedText other) noexcept {
    swap(other);
    return *this;
  }
  constexpr ~OwnedText() { delete[] copy_; }

  constexpr void swap(OwnedText& other) noexcept {
    std::string_view::swap(other);
    std::swap(copy_, other.copy_);
  }

 private:
  void take_copy() {
    copy_ = empty() ? nullptr : new char[size()];
    std::string_view::operator=({copy_, copy(copy_, size())});
  }

  /// Null if the text is empty or a constant.
  char* copy_ = nullptr;
};

}  // namespace wakedb
