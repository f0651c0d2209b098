#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "log/record.h"
#include "store/store_view.h"

namespace wakedb::detail {

/// The changes to bookkeeping that one frame is to make: to consumers' positions and notes, and to
/// the database's own settings. Keys are those of the store.
class Settings {
 public:
  /// Absent where there is no such key.
  using Data = std::optional<std::string_view>;
  struct Change {
    Data before;
    Data after;
  };

  /// `base` is the store that the frame builds on, and must outlive this.
  explicit Settings(const StoreView& base) : base_(base) {}

  /// It views `value`. Setting a key to what the base has is no change.
  void set(const std::string& key, Data value);

  // These see the base with the changes made.
  Data find(const std::string& key) const;
  /// In no order, and at least `enough` if there are so many.
  std::vector<std::string> keys_in(const KeyRange& range, std::size_t enough = SIZE_MAX) const;

  const std::map<std::string, Change>& changes() const { return changes_; }

  /// The frame's bookkeeping, which lives in `builder`. It is empty if there is nothing to log.
  std::string_view encode(flatbuffers::FlatBufferBuilder& builder,
                          std::optional<std::uint64_t> index = {}) const;

 private:
  Data stored(std::string_view key) const;

  const StoreView& base_;
  std::map<std::string, Change> changes_;
};

}  // namespace wakedb::detail
