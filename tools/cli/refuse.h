#pragma once

#include <wakedb/error.h>

#include <string>

namespace wakedb::cli {

/// Turns down input that is wrong or ambiguous.
[[noreturn]] inline void refuse(const std::string& problem) {
  throw Error(ErrorCode::invalid_argument, problem);
}

}  // namespace wakedb::cli
