#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace wakedb::detail {

/// A Bloom filter of the hashes of keys. All the bits of one key lie in one line of the processor's
/// cache, and about one absent key in 200 passes for present.
class KeyFilter {
 public:
  struct alignas(64) Line {
    std::array<std::uint64_t, 8> words;
  };

  static std::size_t lines_for(std::uint64_t keys) { return keys * 12 / 512 + 1; }
  explicit KeyFilter(std::size_t lines = 0) : lines_(lines) {}

  void add(std::uint64_t key_hash) {
    Line& line = lines_[index_of(key_hash)];
    for (std::size_t word = 0; word < 8; ++word) line.words[word] |= bit_in(word, key_hash);
  }

  bool may_have(std::uint64_t key_hash) const {
    const Line& line = lines_[index_of(key_hash)];
    std::uint64_t missing = 0;
    for (std::size_t word = 0; word < 8; ++word)
      missing |= bit_in(word, key_hash) & ~line.words[word];
    return missing == 0;
  }

  /// Gives either of those a start.
  void expect(std::uint64_t key_hash) const { __builtin_prefetch(&lines_[index_of(key_hash)]); }

  std::span<Line> lines() { return lines_; }

 private:
  std::size_t index_of(std::uint64_t key_hash) const {
    return (key_hash >> 32U) * lines_.size() >> 32U;
  }

  static std::uint64_t bit_in(std::size_t word, std::uint64_t key_hash) {
    // The product's upper bits depend on all of the hash, and not only on those that chose the
    // line.
    const std::uint64_t mixed = key_hash * 0x9e3779b97f4a7c15U;
    return std::uint64_t{1} << (mixed >> (16 + 6 * word) & 63U);
  }

  std::vector<Line> lines_;
};

}  // namespace wakedb::detail
