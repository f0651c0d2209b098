#include "serve/user_namespace.h"

#include <cstdint>
#include <fstream>
#include <limits>
#include <optional>

namespace wakedb::serve {
namespace {

/// The id that is shown in place of those that the map lacks. Empty if it lacks none.
std::optional<id_t> stand_in_id(const char* map_path, const char* overflow_path) {
  std::ifstream map(map_path);
  std::uint64_t mapped = 0;
  for (std::uint64_t inside = 0, outside = 0, count = 0; map >> inside >> outside >> count;) {
    mapped += count;
  }
  if (mapped == std::numeric_limits<id_t>::max()) return std::nullopt;
  constexpr id_t kernels_default = 65534;
  id_t id = 0;
  return std::ifstream(overflow_path) >> id ? id : kernels_default;
}

}  // namespace

bool is_certain_user(uid_t user) {
  static const auto stand_in = stand_in_id("/proc/self/uid_map", "/proc/sys/kernel/overflowuid");
  return user != stand_in;
}

bool is_certain_group(gid_t group) {
  static const auto stand_in = stand_in_id("/proc/self/gid_map", "/proc/sys/kernel/overflowgid");
  return group != stand_in;
}

}  // namespace wakedb::serve
