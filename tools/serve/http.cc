#include "serve/http.h"

#include <fmt/format.h>

#include "program/json_string.h"

namespace wakedb::serve {

Response error_response(int status, std::string_view code, std::string_view message,
                        std::string_view more) {
  Response response{.body = fmt::format("{{\"error\":{},\"code\":\"{}\"{}}}\n",
                                        program::json_string(message), code, more),
                    .status = status};
  if (status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (status == 405) response.headers.emplace_back("Allow", "GET, HEAD");
  if (status == 503) response.headers.emplace_back("Retry-After", "1");
  return response;
}

}  // namespace wakedb::serve
