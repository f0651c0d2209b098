#include "fuzz/target.h"

#include <fmt/format.h>

#include <cstdint>
#include <cstdlib>

namespace wakedb::fuzz {

void require(bool holds, std::source_location where) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: this does not hold\n", where.file_name(), where.line());
  std::abort();
}

void require_same(std::string_view left, std::string_view right, std::source_location where) {
  if (left != right) fmt::print(stderr, "These differ:\n{}\n{}\n", left, right);
  require(left == right, where);
}

std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

}  // namespace wakedb::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  wakedb::fuzz::try_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
