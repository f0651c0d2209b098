#include <fmt/format.h>
#include <wakedb/change.h>
#include <wakedb/json.h>

#include "txn/catalog.h"

namespace wakedb {

std::string_view to_string(Change::Op op) {
  return op == Change::Op::insert ? "insert" : op == Change::Op::update ? "update" : "delete";
}

bool Change::is_in(const TableDef& table) const {
  const detail::StoredTable* stored = catalog_->match(table).table;
  return stored != nullptr && stored->definition == row().table;
}

bool Change::can_view(const Row& image, const TableDef& table) const {
  const detail::Catalog::Match match = catalog_->match(table);
  if (match.table == nullptr || match.table->definition != image.table) return false;
  if (match.program_misses_copies) detail::refuse_unknown_copy(image, table);
  return true;
}

void append_json(std::string& out, const Change& change, Hide hide) {
  const auto append_image = [&](std::string_view name, const std::optional<Row>& image) {
    out += fmt::format(R"(,"{}":)", name);
    if (image) return append_json(out, *image, hide);
    out += "null";
  };
  out += R"({"table":)";
  append_json_string(out, change.table().name);
  out += fmt::format(R"(,"op":"{}","key":)", to_string(change.op()));
  out += key_to_json(change.row());
  append_image("before", change.before());
  append_image("after", change.after());
  if (change.op() == Change::Op::update) {
    out += R"(,"fields":[)";
    for (const FieldDef* field : changed_fields(*change.before(), *change.after())) {
      if (out.back() != '[') out += ',';
      append_json_string(out, field->name);
    }
    out += ']';
  }
  if (change.past_erased()) out += R"(,"erased":true)";
  out += '}';
}

std::string to_json(const Change& change, Hide hide) {
  std::string out;
  append_json(out, change, hide);
  return out;
}

}  // namespace wakedb
