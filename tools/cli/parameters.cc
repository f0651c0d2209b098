#include "parameters.h"

#include <fmt/format.h>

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

KeyArgument::KeyArgument(const Arguments& arguments, const TableDef& table, std::string_view name) {
  const std::vector<std::string>& parts = arguments.all(name);
  if (parts.size() != table.primary_key.size()) {
    throw UsageError(fmt::format("table \"{}\" takes one {} for each of: {}; {} given", table.name,
                                 name, field_names(table.primary_key), parts.size()));
  }
  for (std::size_t part = 0; part < parts.size(); ++part) {
    values_.push_back(
        parse_text(table.primary_key[part].leaf(), parts[part], storage_.emplace_back()));
    text_.append(part == 0 ? "" : "/").append(parts[part]);
  }
}

std::string field_names(const std::vector<FieldPath>& fields) {
  std::string names;
  for (const FieldPath& field : fields) names.append(names.empty() ? "" : ", ").append(field.name);
  return names;
}

}  // namespace wakedb::cli
