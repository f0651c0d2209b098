#include "schema_argument.h"

#include <fmt/format.h>
#include <wakedb/error.h>
#include <wakedb/limits.h>

#include "program/text_input.h"

namespace wakedb::cli {

Schema schema_argument(const Arguments& arguments) {
  const std::string& path = arguments.text(schema_option.name);
  if (path != "-") return Schema::load(path, arguments.all(include_option.name));
  program::TextInput input(path, {});
  const std::optional<std::string> text = input.read_all(limits::input_line_bytes);
  if (!text) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("the schema is over the limit of {} bytes", limits::input_line_bytes));
  }
  return Schema::parse(*text, input.name());
}

}  // namespace wakedb::cli
