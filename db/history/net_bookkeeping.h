#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "log/record.h"

namespace wakedb::detail {

/// What the bookkeeping of several frames in a row adds up to, apart from trims.
class NetBookkeeping {
 public:
  /// Leaves out the settings whose keys `is_unwanted` names.
  void add(const format::Bookkeeping& bookkeeping,
           const std::function<bool(std::string_view)>& is_unwanted = {});
  /// Moves in all of what came after.
  void add(NetBookkeeping&& later);

  bool empty() const { return settings_.empty() && !index_; }
  /// The memory that it has taken, at most.
  std::uint64_t bytes() const { return bytes_; }

  /// It lives in `builder`, which is cleared first.
  std::string_view encode(flatbuffers::FlatBufferBuilder& builder) const;

 private:
  struct Change {
    std::optional<std::string> before;
    bool is_new = false;
    std::optional<std::string> after;
  };

  void add(std::string key, Change change);

  std::map<std::string, Change> settings_;
  std::optional<std::uint64_t> index_;
  std::uint64_t bytes_ = 0;
};

}  // namespace wakedb::detail
