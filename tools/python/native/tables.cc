#include "tables.h"

#include <wakedb/detail/c_bridge.h>

namespace wakedb::python {
namespace {

using c::definition_of;

Row row_in(const wakedb_row& row) { return {&definition_of(row.table), view_of(row.bytes)}; }

wakedb_value c_value(const Value& value) {
  const Value::Variant& held = value.variant();
  if (const auto* number = std::get_if<std::int64_t>(&held)) return wakedb_int(*number);
  if (const auto* text = std::get_if<std::string_view>(&held)) {
    return {WAKEDB_TEXT, 0, 0, {text->data(), text->size()}};
  }
  if (const auto* number = std::get_if<std::uint64_t>(&held)) {
    return {WAKEDB_UINT, static_cast<std::int64_t>(*number), 0, {}};
  }
  if (const auto* flag = std::get_if<bool>(&held)) return {WAKEDB_BOOL, *flag ? 1 : 0, 0, {}};
  if (const auto* real = std::get_if<double>(&held)) return {WAKEDB_REAL, 0, *real, {}};
  return {};
}

std::vector<wakedb_value> c_values(std::span<const Value> values) {
  std::vector<wakedb_value> all(values.size());
  std::ranges::transform(values, all.begin(), c_value);
  return all;
}

std::uint64_t expected_in(Argument revision) {
  return revision.given() ? revision.count(WAKEDB_ANY_REVISION - 1) : WAKEDB_ANY_REVISION;
}

Result<wakedb_row> find_row(Arguments arguments) {
  const wakedb_table* table = find_table(arguments[0], arguments[1]);
  const PrimaryKey key(table, arguments[2]);
  return fetch<wakedb_row>(wakedb_get, arguments[0].handle(), table, key.data(), key.size());
}

Object get_row(Arguments arguments) { return dict_of(find_row(arguments).get()); }

Object row_revisions(Arguments arguments) {
  const auto row = find_row(arguments);
  return row ? tuple_of(row->created, row->modified) : tuple_of(0, 0);
}

Object key_fields(Arguments arguments) {
  return tuple_of_names(find_table(arguments[0], arguments[1])->primary_key);
}

Object open_scan(Arguments arguments) {
  const wakedb_table* table = find_table(arguments[0], arguments[1]);
  const Keywords given(arguments[2]);
  wakedb_scan_options options{};
  options.size = sizeof options;
  options.index = given["index"].c_string();
  const TableDef& definition = definition_of(table);
  KeyValues key(definition, options.index != nullptr ? definition.index(options.index).fields
                                                     : definition.primary_key);
  key.add_all(given["eq"].get());
  const std::vector<wakedb_value> eq = c_values(key.values());
  options.eq = eq.data();
  options.eq_count = eq.size();
  const auto bound = [&](const char* name) {
    return given[name].given() ? c_value(key.next(given[name].get())) : wakedb_value{};
  };
  options.from = bound("from");
  options.to = bound("to");
  options.prefix = bound("prefix");
  options.reverse = given["reverse"].flag();
  if (given["after"].given()) {
    const std::string_view bookmark = bytes_in(given["after"].get());
    options.after = {bookmark.data(), bookmark.size()};
  }
  options.limit = given["limit"].count();
  return open_handle<wakedb_cursor>(wakedb_scan, arguments[0].handle(), table, &options);
}

Object next_row(Arguments arguments) {
  return dict_of(fetch<wakedb_row>(wakedb_cursor_next, arguments[0].handle<wakedb_cursor>()).get());
}

Object bookmark(Arguments arguments) {
  return bytes_of(
      view_of(*fetch<wakedb_bytes>(wakedb_cursor_bookmark, arguments[0].handle<wakedb_cursor>())));
}

Object put_row(Arguments arguments) {
  const wakedb_table* table = find_table(arguments[0], arguments[1]);
  const EncodedRow encoded = row_from_dict(definition_of(table), arguments[2].get());
  const std::string_view bytes = encoded.buffer.row().bytes;
  std::uint32_t flags = 0;
  if (arguments[3].flag()) flags |= WAKEDB_INSERT;
  if (encoded.redacted) flags |= WAKEDB_REDACTED;
  run(wakedb_put, arguments[0].handle<wakedb_txn>(), table, bytes.data(), bytes.size(), flags,
      expected_in(arguments[4]));
  return none();
}

Object delete_row(Arguments arguments) {
  const wakedb_table* table = find_table(arguments[0], arguments[1]);
  const PrimaryKey key(table, arguments[2]);
  bool found = false;
  run(wakedb_erase, arguments[0].handle<wakedb_txn>(), table, key.data(), key.size(),
      expected_in(arguments[3]), &found);
  return object_of(found);
}

}  // namespace

const wakedb_table* find_table(Argument reader, Argument name) {
  if (!name.given()) raise(PyExc_TypeError, "expected the name of a table, not None");
  const wakedb_table* table = nullptr;
  run(wakedb_find_table, reader.handle(), name.c_string(), &table);
  return table;
}

Object dict_of(const wakedb_row* row) {
  if (row == nullptr) return none();
  return dict_of(row_in(*row), row->redacted ? Hide::for_events : Hide::nothing);
}

Object key_of(const wakedb_row& row) { return key_of(row_in(row)); }

PrimaryKey::PrimaryKey(const wakedb_table* table, Argument key)
    : values_(definition_of(table), definition_of(table).primary_key) {
  values_.add_all(key.get());
  parts_ = c_values(values_.values());
}

Methods table_methods() {
  return {method<get_row>("get"),       method<row_revisions>("revisions"),
          method<open_scan>("scan"),    method<next_row>("next_row"),
          method<bookmark>("bookmark"), method<put_row>("put"),
          method<delete_row>("delete"), method<key_fields>("key_fields")};
}

}  // namespace wakedb::python
