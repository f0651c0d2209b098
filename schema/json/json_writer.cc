#include <wakedb/json.h>

#include "row/base64.h"
#include "row/json_text.h"
#include "row/row_layout.h"
#include "row/scalar.h"

namespace wakedb {
namespace {

using namespace detail;

// Names in a schema are identifiers, so they need no escaping.
constexpr std::string_view quote = "\"";

void append_object(std::string& out, const ObjectDef& object, const char* slot, Hide hide);

void append_string(std::string& out, const FieldDef& field, std::string_view text) {
  if (field.kind == Kind::bytes) {
    out += '"';
    append_base64(out, text);
    out += '"';
  } else if (field.json) {
    append_minified_json(out, text);
  } else {
    append_json_string(out, text);
  }
}

void append_value(std::string& out, const FieldDef& field, const char* slot, Hide hide) {
  if (is_scalar(field.kind)) {
    append_scalar(out, field, bits_or_default(field, slot), quote);
  } else if (is_text(field.kind)) {
    append_string(out, field, load_text(slot));
  } else {
    append_object(out, *field.object, slot, hide);
  }
}

void append_array(std::string& out, const FieldDef& field, const char* slot, Hide hide) {
  const VectorView elements(field, slot);
  out += '[';
  for (std::size_t index = 0; index < elements.size(); ++index) {
    if (index != 0) out += ',';
    append_value(out, field, elements.slot(index), hide);
  }
  out += ']';
}

void append_object(std::string& out, const ObjectDef& object, const char* slot, Hide hide) {
  const ObjectView view(object, slot);
  out += '{';
  std::string_view opening = "\"";
  for (const FieldDef& field : object.fields) {
    if (is_hidden(field, hide)) continue;
    const char* member = view.slot(field);
    if (member == nullptr && (field.deprecated || !has_default(field))) continue;
    out.append(opening).append(field.name).append("\":");
    opening = ",\"";
    if (field.vector) {
      append_array(out, field, member, hide);
    } else {
      append_value(out, field, member, hide);
    }
  }
  out += '}';
}

}  // namespace

void append_json(std::string& out, const Row& row, Hide hide) {
  append_object(out, *row.table->object, row.bytes.data(), hide);
}

std::string to_json(const Row& row, Hide hide) {
  std::string out;
  append_json(out, row, hide);
  return out;
}

std::string key_to_json(const Row& row) {
  const ObjectView view(row);
  std::string out = "[";
  for (const FieldPath& part : row.table->primary_key) {
    if (&part != &row.table->primary_key.front()) out += ',';
    append_value(out, part.leaf(), view.slot(part.leaf()), Hide::nothing);
  }
  out += ']';
  return out;
}

}  // namespace wakedb
