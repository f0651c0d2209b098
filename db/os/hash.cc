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

std::uint64_t hash(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::array<std::uint64_t, 2> wide_hash(std::string_view bytes, std::uint64_t seed) {
  const XXH128_hash_t result = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return {result.low64, result.high64};
}

std::uint64_t random_id() {
  std::uint64_t id = 0;
  if (::getentropy(&id, sizeof id) != 0) throw_system_error(errno, "read", "random bytes");
  return id;
}

}  // namespace wakedb::detail
