#include "store/lookup_cache.h"

#include <algorithm>
#include <bit>
#include <new>

#include "os/prefetch.h"
#include "store/stored_entry.h"

namespace wakedb::detail {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

// A place is a value's address, with its size above that.
constexpr unsigned address_bits = 48;
constexpr std::uint64_t largest_value = 0xffff;

// A label is the version, then the key's length in words, then 16 bits of its hash.
constexpr unsigned version_shift = 22;
static_assert(max_short_key_bytes / 8 < 1U << (version_shift - 16));

std::uint64_t label_of(const LookupCache::Question& question) {
  return question.version << version_shift | question.key.size() / 8 << 16U |
         question.key_hash >> 48U;
}

std::uint64_t mix(std::uint64_t label, std::uint64_t place) {
  return label ^ std::rotl(place * 0x9e3779b97f4a7c15, 32);
}

bool follows(std::string_view key, const char* value) {
  return compare_keys({value - key.size(), key.size()}, key) == 0;
}

}  // namespace

std::size_t LookupCache::capacity_for(std::size_t keys) {
  return std::bit_ceil(std::clamp<std::size_t>(keys, ways, std::size_t{1} << 19));
}

// From calloc(), so that a program that reads little touches little of it.
LookupCache::LookupCache(std::size_t capacity)
    : buckets_(capacity / ways), memory_(std::calloc(capacity + ways, sizeof(Slot)), std::free) {
  void* start = memory_.get();
  if (start == nullptr) throw std::bad_alloc();
  std::size_t room = (capacity + ways) * sizeof(Slot);
  slots_ =
      static_cast<Slot*>(std::align(ways * sizeof(Slot), capacity * sizeof(Slot), start, room));
}

std::optional<std::string_view> LookupCache::find(const Question& question) const {
  const std::uint64_t label = label_of(question);
  const Slot* bucket = bucket_for(question.key_hash);
  for (const Slot* slot = bucket; slot != bucket + ways; ++slot) {
    const std::uint64_t place = slot->place.load(relaxed);
    if (mix(slot->mixed_label.load(relaxed), place) != label) continue;
    const std::string_view value(
        std::bit_cast<const char*>(place & ((std::uint64_t{1} << address_bits) - 1)),
        place >> address_bits);
    prefetch(value);
    if (follows(question.key, value.data())) return value;
  }
  return std::nullopt;
}

void LookupCache::remember(const Question& question, std::string_view value) {
  const auto address = std::bit_cast<std::uint64_t>(value.data());
  if (address >> address_bits != 0 || value.size() > largest_value ||
      !follows(question.key, value.data())) {
    return;
  }
  const auto is_of_another_version = [&](const Slot& slot) {
    return mix(slot.mixed_label.load(relaxed), slot.place.load(relaxed)) >> version_shift !=
           question.version;
  };
  Slot* bucket = bucket_for(question.key_hash);
  Slot* slot = std::find_if(bucket, bucket + ways, is_of_another_version);
  if (slot == bucket + ways) slot = bucket + (question.key_hash >> 32U) % ways;

  const std::uint64_t place = value.size() << address_bits | address;
  slot->place.store(place, relaxed);
  slot->mixed_label.store(mix(label_of(question), place), relaxed);
}

}  // namespace wakedb::detail
