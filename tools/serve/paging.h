#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "program/arguments.h"

namespace wakedb::serve {

inline constexpr std::size_t default_page_items = 100;
inline constexpr std::size_t most_page_items = 1000;
/// A page ends with the item that takes it past this size.
inline constexpr std::size_t page_bytes = std::size_t{4} << 20;

/// A parameter that says how many items a page may have. Throws UsageError.
std::size_t page_limit(const program::Arguments& query, std::string_view name = "limit");

/// A JSON array that is bounded in items and in bytes.
class Page {
 public:
  explicit Page(std::size_t limit) : room_(limit) {}

  bool full() const { return room_ == 0 || items_.size() >= page_bytes; }
  /// How many more items it could take.
  std::size_t room() const { return room_; }
  void add(std::string_view json);
  std::string json() const { return '[' + items_ + ']'; }

 private:
  std::size_t room_;
  std::string items_;
};

/// Where a list goes on. Each route gives the members its own meaning, and clients see only a word
/// that needs no escaping.
struct Cursor {
  /// The parameter "cursor", if it was given. Throws UsageError if no route wrote it.
  static std::optional<Cursor> of(const program::Arguments& query);

  std::uint64_t revision = 0;
  std::uint64_t skip = 0;
  std::optional<std::string> key = {};
};

/// A JSON object that has members already, with these after them.
std::string with_members(std::string_view object, std::string_view members);

/// The value of a page's member "next": a string, or null at the end of the list.
std::string next_json(const std::optional<Cursor>& cursor);

}  // namespace wakedb::serve
