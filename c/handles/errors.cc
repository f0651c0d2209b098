#include "handles/errors.h"

#include <new>

#include "handles/object.h"

namespace wakedb::c {
namespace {

static_assert(static_cast<int>(ErrorCode::fatal_outcome) + 1 == WAKEDB_FATAL_OUTCOME,
              "the numbers of the codes are part of the ABI, so a new ErrorCode goes last");

/// It has no owner, so freeing it does nothing.
constinit Face<wakedb_error> no_memory{.value = {WAKEDB_NO_MEMORY, "out of memory", 0}};

struct ErrorResult final : Object {
  ErrorResult(wakedb_code code, const char* text, Revision floor)
      : message(text), face{{this}, {code, message.c_str(), floor}} {}

  const std::string message;
  Face<wakedb_error> face;
};

wakedb_code report(wakedb_error** error, wakedb_code code, const char* message,
                   Revision floor = 0) noexcept {
  if (error == nullptr) return code;
  try {
    *error = &(new ErrorResult(code, message, floor))->face.value;
  } catch (const std::bad_alloc&) {
    *error = &no_memory.value;
  }
  return code;
}

}  // namespace

wakedb_code code_of(ErrorCode code) { return static_cast<wakedb_code>(static_cast<int>(code) + 1); }

void refuse_argument(std::string_view name, std::string_view fault) {
  throw Error(ErrorCode::invalid_argument, std::string(name).append(" ").append(fault));
}

wakedb_code report_exception(wakedb_error** error) noexcept {
  try {
    throw;
  } catch (const Error& failure) {
    return report(error, code_of(failure.code()), failure.what(), failure.floor().value_or(0));
  } catch (const Refusal& failure) {
    return report(error, failure.code(), failure.what());
  } catch (const std::bad_alloc&) {
    return report(error, WAKEDB_NO_MEMORY, no_memory.value.message);
  } catch (const std::exception& failure) {
    return report(error, WAKEDB_FAILED, failure.what());
  } catch (...) {
    return report(error, WAKEDB_FAILED, "an exception that is not a std::exception");
  }
}

}  // namespace wakedb::c

const char* wakedb_code_name(wakedb_code code) {
  switch (code) {
    case WAKEDB_OK:
      return "ok";
    case WAKEDB_CLOSED:
      return "closed";
    case WAKEDB_CANCELLED:
      return "cancelled";
    case WAKEDB_NO_MEMORY:
      return "no_memory";
    case WAKEDB_FAILED:
      return "failed";
    case WAKEDB_UNFINISHED:
      return "unfinished";
    default:
      if (code > WAKEDB_FATAL_OUTCOME) return "unknown";
      // These are views of string literals.
      return to_string(static_cast<wakedb::ErrorCode>(code - 1)).data();
  }
}
