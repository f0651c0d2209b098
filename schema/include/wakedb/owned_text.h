#pragma once

#include <compare>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string_view>
#include <type_traits>
#include <utility>

namespace wakedb {

/// Text that keeps its own copy, so that it may be made from a temporary, and that reads as a
/// string_view does. Unlike std::string it is made from any text without a cast, and it can be a
/// constant.
class OwnedText {
 public:
  constexpr OwnedText() = default;
  constexpr OwnedText(const char* text, std::size_t size) : view_(text, size) {
    // The compiler accepts a constant only if the text that it views is one too.
    if (!std::is_constant_evaluated()) take_copy();
  }
  template <std::convertible_to<std::string_view> Text>
    requires(!std::same_as<std::remove_cvref_t<Text>, OwnedText>)
  constexpr OwnedText(Text&& text) : view_(std::forward<Text>(text)) {
    if (!std::is_constant_evaluated()) take_copy();
  }

  constexpr OwnedText(const OwnedText& other) : view_(other.view_) {
    if (other.copy_ != nullptr) take_copy();
  }
  constexpr OwnedText(OwnedText&& other) noexcept
      : view_(std::exchange(other.view_, {})), copy_(std::exchange(other.copy_, nullptr)) {}
  constexpr OwnedText& operator=(OwnedText other) noexcept {
    std::swap(view_, other.view_);
    std::swap(copy_, other.copy_);
    return *this;
  }
  constexpr ~OwnedText() { delete[] copy_; }

  constexpr operator std::string_view() const& { return view_; }
  /// The view would dangle. `a ? "b" : text` is such a temporary, so cast `text` to a view there.
  operator std::string_view() const&& = delete;

  constexpr const char* data() const { return view_.data(); }
  constexpr std::size_t size() const { return view_.size(); }
  constexpr std::size_t length() const { return view_.size(); }
  constexpr bool empty() const { return view_.empty(); }
  constexpr auto begin() const { return view_.begin(); }
  constexpr auto end() const { return view_.end(); }
  constexpr char operator[](std::size_t at) const { return view_[at]; }
  constexpr bool starts_with(const auto& start) const { return view_.starts_with(start); }
  constexpr bool ends_with(const auto& ending) const { return view_.ends_with(ending); }
  constexpr std::size_t find(const auto& part, std::size_t from = 0) const {
    return view_.find(part, from);
  }
  constexpr std::string_view substr(std::size_t from = 0, std::size_t most = SIZE_MAX) const {
    return view_.substr(from, most);
  }

  constexpr bool operator==(const OwnedText& other) const { return view_ == other.view_; }
  constexpr auto operator<=>(const OwnedText& other) const { return view_ <=> other.view_; }
  template <std::convertible_to<std::string_view> Text>
  constexpr bool operator==(const Text& other) const {
    return view_ == std::string_view(other);
  }
  template <typename Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                      const OwnedText& text) {
    return out << text.view_;
  }

 private:
  void take_copy() {
    copy_ = empty() ? nullptr : new char[size()];
    view_ = {copy_, view_.copy(copy_, size())};
  }

  std::string_view view_;
  /// Null if the text is empty or a constant.
  char* copy_ = nullptr;
};

}  // namespace wakedb
