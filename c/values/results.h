#pragma once

#include <wakedb/clock.h>
#include <wakedb/position.h>
#include <wakedb/wakedb_c.h>

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "handles/object.h"

// From what C++ returns to what C is given.
namespace wakedb::c {

/// Makes a result, an Object with a `face`, and hands it to the program.
template <typename Result, typename... Arguments>
auto* hand_over(Arguments&&... arguments) {
  auto* result = new Result(std::forward<Arguments>(arguments)...);
  result->face.tag.owner = result;
  return &result->face.value;
}

inline wakedb_bytes bytes_of(std::string_view text) {
  return {text.empty() ? "" : text.data(), text.size()};
}
inline wakedb_position position_of(Position position) {
  return {position.revision, position.chain};
}
inline std::int64_t microseconds_of(Time time) { return time.time_since_epoch().count(); }

/// Owns a wakedb_names.
class Names {
 public:
  void add(std::string_view name) { strings_.emplace_back(name); }

  /// Nothing may be added afterwards.
  wakedb_names finish() {
    static constexpr const char* none = nullptr;
    if (strings_.empty()) return &none;
    for (const std::string& name : strings_) pointers_.push_back(name.c_str());
    pointers_.push_back(nullptr);
    return pointers_.data();
  }

 private:
  std::vector<std::string> strings_;
  std::vector<const char*> pointers_;
};

struct TextResult final : Object {
  explicit TextResult(std::string content) : text(std::move(content)) {
    face.value = bytes_of(text);
  }

  const std::string text;
  Face<wakedb_bytes> face;
};

}  // namespace wakedb::c
