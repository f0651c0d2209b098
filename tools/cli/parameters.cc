#include "parameters.h"

namespace wakedb::cli {

Database open_to_read(const Arguments& arguments) {
  return Database::open(arguments.text(database_operand.name), {.read_only = true});
}

Database open_to_manage(const Arguments& arguments) {
  const std::string& path = arguments.text(database_operand.name);
  try {
    return Database::open(path);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::busy) throw;
    return Database::open(path, {.durability = Durability::buffered});
  }
}

std::string_view text_or_empty(const Arguments& arguments, std::string_view name) {
  return arguments.has(name) ? arguments.text(name) : std::string_view();
}

Hide hidden_fields(const Arguments& arguments) {
  return arguments.has(reveal_flag.name) ? Hide::nothing : Hide::secrets;
}

}  // namespace wakedb::cli
