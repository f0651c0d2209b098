#include <wakedb/json.h>

#include "row/base64.h"
#include "row/copied_values.h"
#include "row/json_text.h"
#include "row/scalar.h"
#include "row/time_field.h"

namespace wakedb {
namespace {

using namespace detail;

// Names in a schema are identifiers, so they need no escaping.
constexpr std::string_view quote = "\"";

class JsonWriter {
 public:
  JsonWriter(std::string& out, Hide hide, Times times) : out_(out), hide_(hide), times_(times) {}

  void object(const ObjectDef& definition, const char* slot) {
    const ObjectView view(definition, slot);
    out_ += '{';
    std::string_view opening = "\"";
    for (const FieldDef& field : definition.fields) {
      if (is_hidden(field, hide_) || !shows_value(view, field)) continue;
      out_.append(opening).append(field.name).append("\":");
      opening = ",\"";
      whole_field(view, field);
    }
    out_ += '}';
  }

  void whole_field(const ObjectView& view, const FieldDef& field) {
    if (field.copied_from != nullptr) return copy(view, field);
    if (!field.vector) return value(*view.form_of(field), view.slot(field));
    const VectorView elements(field, view.slot(field));
    array(elements.size(), [&](std::size_t index) { value(field, elements.slot(index)); });
  }

  void value(const FieldDef& field, const char* slot) {
    if (is_scalar(field.kind)) {
      scalar(field, bits_or_default(field, slot));
    } else if (is_text(field.kind)) {
      text(field, text_or_default(field, slot));
    } else {
      object(*field.object, slot);
    }
  }

  void array(std::size_t size, const auto& write_element) {
    out_ += '[';
    for (std::size_t index = 0; index < size; ++index) {
      if (index != 0) out_ += ',';
      write_element(index);
    }
    out_ += ']';
  }

 private:
  void scalar(const FieldDef& field, std::uint64_t bits) {
    if (times_ == Times::as_text && field.time_places) {
      const auto time = time_count_text(scalar_value(field.kind, bits), *field.time_places);
      if (time) return append_json_string(out_, *time);
    }
    append_scalar(out_, field, bits, quote);
  }

  void text(const FieldDef& field, std::string_view content) {
    if (field.kind == Kind::bytes) {
      out_ += '"';
      append_base64(out_, content);
      out_ += '"';
    } else if (field.json) {
      append_minified_json(out_, content);
    } else {
      append_json_string(out_, content);
    }
  }

  void copy(const ObjectView& view, const FieldDef& field) {
    const std::vector<Value> values = copied_values(view, field).value_or(std::vector<Value>());
    const auto write_one = [&](std::size_t index) {
      if (is_text(field.kind))
        return text(field, std::get<std::string_view>(values[index].variant()));
      scalar(field, scalar_bits(field, values[index]).value_or(0));
    };
    field.vector ? array(values.size(), write_one) : write_one(0);
  }

  std::string& out_;
  Hide hide_;
  Times times_;
};

}  // namespace

void append_json(std::string& out, const Row& row, Hide hide) {
  JsonWriter(out, hide, Times::as_numbers).object(*row.table->object, row.bytes.data());
}

std::string to_json(const Row& row, Hide hide) {
  std::string out;
  append_json(out, row, hide);
  return out;
}

std::string detail::to_json_with(const Row& row, Hide hide, Times times) {
  std::string out;
  JsonWriter(out, hide, times).object(*row.table->object, row.bytes.data());
  return out;
}

bool detail::has_value(const Row& row, const FieldDef& field) {
  return shows_value(ObjectView(row), field);
}

void detail::append_field_json(std::string& out, const Row& row, const FieldDef& field, Hide hide,
                               Times times) {
  JsonWriter(out, hide, times).whole_field(ObjectView(row), field);
}

std::string key_to_json(const Row& row) {
  const ObjectView view(row);
  const std::vector<FieldPath>& parts = row.table->primary_key;
  std::string out;
  JsonWriter writer(out, Hide::nothing, Times::as_numbers);
  writer.array(parts.size(), [&](std::size_t part) {
    writer.value(parts[part].leaf(), view.slot(parts[part].leaf()));
  });
  return out;
}

}  // namespace wakedb
