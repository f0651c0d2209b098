#include "contents.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <stdexcept>

namespace wakedb::bench {
namespace {

std::uint64_t hash(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::uint64_t hash(const Item& item, std::uint64_t seed) {
  return hash(item.payload, hash(item.key, seed + item.owner) + item.version);
}

}  // namespace

void Contents::add_row(const Item& item) { rows_.add(hash(item, 0)); }

void Contents::add_index_entry(std::uint64_t owner, std::string_view key) {
  index_entries_.add(hash(key, owner));
}

void Contents::add_change(const Item& before, const Item& after) {
  changes_.add(hash(after, hash(before, 0)));
}

void Contents::check_against(const Contents& expected) const {
  rows_.check_against(expected.rows_, "rows");
  index_entries_.check_against(expected.index_entries_, "index entries");
  changes_.check_against(expected.changes_, "changes");
}

void Contents::Tally::add(std::uint64_t hash) {
  ++count;
  hash_sum += hash;
}

void Contents::Tally::check_against(const Tally& expected, std::string_view what) const {
  if (count != expected.count) {
    throw std::runtime_error(fmt::format("found {} {}, expected {}", count, what, expected.count));
  }
  if (hash_sum != expected.hash_sum) {
    throw std::runtime_error(fmt::format("the {} differ from those written", what));
  }
}

}  // namespace wakedb::bench
