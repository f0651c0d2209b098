#pragma once

#include <string_view>

namespace wakedb::detail {

/// Throws "cannot ACTION PATH: reason" for an errno value, as ErrorCode::no_space or io.
[[noreturn]] void throw_system_error(int number, std::string_view action, std::string_view path);

}  // namespace wakedb::detail
