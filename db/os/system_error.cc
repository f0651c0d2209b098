#include "os/system_error.h"

#include <fmt/format.h>
#include <wakedb/error.h>

#include <cerrno>
#include <system_error>

namespace wakedb::detail {

void throw_system_error(int number, std::string_view action, std::string_view path) {
  const bool full = number == ENOSPC || number == EDQUOT || number == EFBIG;
  throw Error(
      full ? ErrorCode::no_space : ErrorCode::io,
      fmt::format("cannot {} {}: {}", action, path, std::generic_category().message(number)));
}

}  // namespace wakedb::detail
