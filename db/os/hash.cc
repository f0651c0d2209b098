#include "os/hash.h"

#include <sys/random.h>

#include <cerrno>

// Not inlined: the library's own build hashes a page many times faster than its header does at -O2.
#ifdef WAKEDB_XXH3_DISPATCH
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif

#include "os/system_error.h"

namespace wakedb::detail {
namespace {

#ifdef WAKEDB_XXH3_DISPATCH
[[gnu::target("avx")]] void zero_upper_halves() { __builtin_ia32_vzeroupper(); }

/// Debian's xxHash 0.8.1 hashes long input with AVX, and returns with the registers' upper halves
/// in use. Some processors then stall at each change between SSE and AVX, longer than a row's hash.
void leave_avx(std::size_t hashed_bytes) {
  constexpr std::size_t longest_without_avx = 240;
  if (hashed_bytes > longest_without_avx && __builtin_cpu_supports("avx")) zero_upper_halves();
}
#else
void leave_avx(std::size_t /*hashed_bytes*/) {}
#endif

}  // namespace

std::uint64_t hash(std::string_view bytes, std::uint64_t seed) {
  const std::uint64_t result = XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
  leave_avx(bytes.size());
  return result;
}

std::array<std::uint64_t, 2> wide_hash(std::string_view bytes, std::uint64_t seed) {
  const XXH128_hash_t result = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  leave_avx(bytes.size());
  return {result.low64, result.high64};
}

std::uint64_t random_id() {
  std::uint64_t id = 0;
  if (::getentropy(&id, sizeof id) != 0) throw_system_error(errno, "read", "random bytes");
  return id;
}

}  // namespace wakedb::detail
