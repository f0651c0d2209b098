#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string_view>

namespace wakedb::detail {

/// Remembers where in the mapped tables' file keys were found. A search of LMDB's tree misses the
/// processor's cache half a dozen times, and this twice.
///
/// What it remembers holds for one version of the file, which never changes, so nothing needs to be
/// invalidated. Any thread may call it, and it takes no lock.
class LookupCache {
 public:
  /// How many keys to have room for, in a file of so many. They take 16 bytes each.
  static std::size_t capacity_for(std::size_t keys);

  /// `capacity` comes from the above.
  explicit LookupCache(std::size_t capacity);
  std::size_t capacity() const { return buckets_ * ways; }

  struct Question {
    /// LMDB's id for the version, of which the caller holds a reader.
    std::uint64_t version;
    /// Not a long one.
    std::string_view key;
    std::uint64_t key_hash;
  };

  /// Starts to fetch what find() will look at.
  void expect(std::uint64_t key_hash) const { __builtin_prefetch(bucket_for(key_hash)); }
  std::optional<std::string_view> find(const Question& question) const;
  /// It is forgotten unless the key lies just before `value`, as LMDB stores all but large ones.
  void remember(const Question& question, std::string_view value);

 private:
  static constexpr std::size_t ways = 4;

  /// Two threads may each write a half. So the label is stored mixed with the value's place, and
  /// comes back right only beside that.
  struct Slot {
    std::atomic<std::uint64_t> place;
    std::atomic<std::uint64_t> mixed_label;
  };

  Slot* bucket_for(std::uint64_t key_hash) const {
    return slots_ + (key_hash & (buckets_ - 1)) * ways;
  }

  std::size_t buckets_;
  std::unique_ptr<void, void (*)(void*)> memory_;
  /// Each bucket is one line of the processor's cache.
  Slot* slots_ = nullptr;
};

}  // namespace wakedb::detail
