#include "field_texts.h"

#include <wakedb/json.h>

#include "inspect/field_diff.h"
#include "program/json_parts.h"

namespace wakedb::cli {

std::vector<std::string> field_texts(const Row& row, Hide hide) {
  const std::string json = detail::to_json_with(row, hide, detail::Times::as_text);
  const std::vector<program::JsonMember> members = program::json_members(json);
  const std::vector<FieldDef>& fields = row.table->object->fields;
  std::vector<std::string> texts(fields.size());
  auto member = members.begin();
  for (const FieldDef& field : fields) {
    if (member != members.end() && member->name == field.name) {
      texts[field.id] = (member++)->value;
    } else if (field.secret && !field.deprecated && hide != Hide::nothing) {
      texts[field.id] = inspect::hidden_value;
    }
  }
  return texts;
}

std::string without_quotes(std::string_view text) {
  if (!text.starts_with('"')) return std::string(text);
  const std::string content = program::json_unquoted(text);
  const bool needs_quotes = content.empty() || content.starts_with(' ') || content.ends_with(' ');
  return needs_quotes ? std::string(text) : content;
}

}  // namespace wakedb::cli
