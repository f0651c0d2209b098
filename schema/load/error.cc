#include <wakedb/error.h>

namespace wakedb {

std::string_view to_string(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
      return "invalid_argument";
    case ErrorCode::invalid_schema:
      return "invalid_schema";
    case ErrorCode::schema_mismatch:
      return "schema_mismatch";
    case ErrorCode::not_found:
      return "not_found";
    case ErrorCode::already_exists:
      return "already_exists";
    case ErrorCode::conflict:
      return "conflict";
    case ErrorCode::unique_violation:
      return "unique_violation";
    case ErrorCode::limit_exceeded:
      return "limit_exceeded";
    case ErrorCode::not_a_database:
      return "not_a_database";
    case ErrorCode::unsupported_format:
      return "unsupported_format";
    case ErrorCode::read_only:
      return "read_only";
    case ErrorCode::busy:
      return "busy";
    case ErrorCode::timed_out:
      return "timed_out";
    case ErrorCode::misuse:
      return "misuse";
    case ErrorCode::io:
      return "io";
    case ErrorCode::no_space:
      return "no_space";
    case ErrorCode::outcome_unknown:
      return "outcome_unknown";
    case ErrorCode::damaged:
      return "damaged";
    case ErrorCode::trimmed:
      return "trimmed";
    case ErrorCode::other_history:
      return "other_history";
    case ErrorCode::fatal_outcome:
      return "fatal_outcome";
  }
  return "unknown";
}

}  // namespace wakedb
