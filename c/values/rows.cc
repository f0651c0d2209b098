#include "values/rows.h"

#include <wakedb/detail/c_bridge.h>
#include <wakedb/detail/field_paths.h>
#include <wakedb/json.h>

#include <algorithm>
#include <array>
#include <variant>

#include "handles/errors.h"

namespace wakedb::c {
namespace {

Face<wakedb_row> face_of(const Row& row, const wakedb_table* table) {
  return {{.source = &row}, {table, bytes_of(row.bytes), row.created, row.modified, row.redacted}};
}

struct RowResult final : Object {
  RowResult(const Row& source, const Table& table)
      : tables(table.owner.shared_from_this()),
        schema(Schema::of(*source.table)),
        buffer(*source.table, source.bytes),
        row(source) {
    row.bytes = buffer.row().bytes;
    face = face_of(row, &table.face.value);
  }

  const std::shared_ptr<Tables> tables;
  const Schema schema;
  const RowBuffer buffer;
  Row row;
  Face<wakedb_row> face;
};

struct ValueResult final : Object {
  explicit ValueResult(const Value& source) {
    std::visit([this](const auto& held) { set(held); }, source.variant());
  }

  void set(std::monostate) {}
  void set(bool held) { set_integer(WAKEDB_BOOL, held ? 1 : 0); }
  void set(std::int64_t held) { set_integer(WAKEDB_INT, held); }
  void set(std::uint64_t held) { set_integer(WAKEDB_UINT, static_cast<std::int64_t>(held)); }
  void set(double held) { face.value = {WAKEDB_REAL, 0, held, {}}; }
  void set(std::string_view held) { face.value = {WAKEDB_TEXT, 0, 0, bytes_of(text = held)}; }
  void set_integer(std::int32_t kind, std::int64_t held) { face.value = {kind, held, 0, {}}; }

  std::string text;
  Face<wakedb_value> face;
};

/// The row with the table that it is stored as.
const Row& stored_row(const wakedb_row* row) {
  return *static_cast<const Row*>(tag_of(required(row, "row")).source);
}

/// The row with the version of the table that the program asked for.
Row shown_row(const wakedb_row* row) {
  Row shown = stored_row(row);
  shown.table = &definition_of(row->table);
  return shown;
}

std::string json_of(const wakedb_row* row, bool reveal) {
  const Row& stored = stored_row(row);
  Hide hide = reveal ? Hide::nothing : Hide::secrets;
  if (stored.redacted) hide = Hide::for_events;
  const Row shown = shown_row(row);
  if (shown.table == stored.table || !needs_redaction(stored, hide)) return to_json(shown, hide);
  // A field may have become secret since the program's schema was written.
  const RowBuffer redacted = redact(stored, hide);
  return to_json({shown.table, redacted.row().bytes}, hide);
}

Value field_of(const Row& row, std::string_view name) {
  const std::vector<FieldPath> paths = detail::paths_named(*row.table->object, name);
  if (paths.empty()) detail::refuse_unknown_field(name, std::array{row.table});
  const auto is_plain = [](const FieldDef* step) {
    return !step->vector && step->kind != Kind::choice && step->member_number == 0;
  };
  const FieldPath& path = paths.front();
  if (!std::ranges::all_of(path.steps, is_plain) || path.leaf().kind > Kind::bytes) {
    refuse_argument(name, "is not one scalar, string or bytes outside any union; read it as JSON");
  }
  return read_field(row, path);
}

}  // namespace

const wakedb_row* copy_row(const Row& row, const Table& table) {
  return hand_over<RowResult>(row, table);
}

const wakedb_row* Images::show(const std::optional<Row>& image, const wakedb_table* table,
                               Face<wakedb_row>& face) {
  if (!image) return nullptr;
  face = face_of(*image, table);
  return &face.value;
}

}  // namespace wakedb::c

using namespace wakedb::c;

wakedb_code wakedb_row_json(const wakedb_row* row, bool reveal, const wakedb_bytes** json,
                            wakedb_error** error) {
  return guarded(json, error, [&] { return hand_over<TextResult>(json_of(row, reveal)); });
}

wakedb_code wakedb_row_key_json(const wakedb_row* row, const wakedb_bytes** json,
                                wakedb_error** error) {
  return guarded(json, error, [&] { return hand_over<TextResult>(key_to_json(shown_row(row))); });
}

wakedb_code wakedb_row_field(const wakedb_row* row, const char* path, const wakedb_value** value,
                             wakedb_error** error) {
  return guarded(value, error, [&] {
    return hand_over<ValueResult>(field_of(shown_row(row), required(path, "path")));
  });
}
