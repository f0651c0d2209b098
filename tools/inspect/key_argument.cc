#include "inspect/key_argument.h"

#include <fmt/format.h>

namespace wakedb::inspect {

KeyArgument::KeyArgument(const program::Arguments& arguments, const TableDef& table,
                         std::string_view name) {
  const std::vector<std::string>& parts = arguments.all(name);
  if (parts.size() != table.primary_key.size()) {
    throw program::UsageError(fmt::format("table \"{}\" takes one {} for each of: {}; {} given",
                                          table.name, name, field_names(table.primary_key),
                                          parts.size()));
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

}  // namespace wakedb::inspect
