#pragma once

#include <wakedb/error.h>
#include <wakedb/wakedb_c.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace wakedb::c {

/// A failure with a code that C++ has no need of.
class Refusal : public std::runtime_error {
 public:
  Refusal(wakedb_code code, const std::string& message)
      : std::runtime_error(message), code_(code) {}

  wakedb_code code() const { return code_; }

 private:
  wakedb_code code_;
};

wakedb_code code_of(ErrorCode code);

/// Throws ErrorCode::invalid_argument.
[[noreturn]] void refuse_argument(std::string_view name, std::string_view fault);

template <typename Pointer>
Pointer required(Pointer pointer, std::string_view name) {
  if (pointer == nullptr) refuse_argument(name, "is NULL");
  return pointer;
}

/// Turns the exception that is being handled into a code and an error.
wakedb_code report_exception(wakedb_error** error) noexcept;

/// The body of every call that can fail.
template <typename Body>
wakedb_code guarded(wakedb_error** error, const Body& body) noexcept {
  try {
    body();
    return WAKEDB_OK;
  } catch (...) {
    return report_exception(error);
  }
}

/// The same for a body that returns the call's result.
template <typename Result, typename Body>
wakedb_code guarded(Result* result, wakedb_error** error, const Body& body) noexcept {
  return guarded(error, [&] {
    *required(result, "the place for the result") = {};
    *result = body();
  });
}

}  // namespace wakedb::c
