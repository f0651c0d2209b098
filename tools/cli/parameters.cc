#include "parameters.h"

#include "program/lock_waits.h"

namespace wakedb::cli {

Database open_to_read(const Arguments& arguments) {
  return Database::open(arguments.text(database_operand.name),
                        program::with_lock_waits({.read_only = true}));
}

Database open_to_write(const Arguments& arguments, Durability durability) {
  return Database::open(arguments.text(database_operand.name),
                        program::with_lock_waits({.durability = durability},
                                                 arguments.duration(timeout_option.name)));
}

Database open_to_manage(const Arguments& arguments) {
  try {
    return open_to_write(arguments, Durability::synced);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::busy) throw;
    return open_to_write(arguments, Durability::buffered);
  }
}

std::string_view text_or_empty(const Arguments& arguments, std::string_view name) {
  return arguments.has(name) ? arguments.text(name) : std::string_view();
}

Hide hidden_fields(const Arguments& arguments) {
  return arguments.has(reveal_flag.name) ? Hide::nothing : Hide::secrets;
}

bool wants_csv(const Arguments& arguments) {
  if (arguments.has(csv_flag.name) && arguments.has("--json")) {
    throw UsageError("choose either --csv or --json");
  }
  return arguments.has(csv_flag.name);
}

void print_csv_line(Output& output, std::string_view line) {
  output.for_people() ? output.line(output.styled(Style::plain, line)) : output.line(line);
}

}  // namespace wakedb::cli
