#include <fmt/format.h>
#include <wakedb/error.h>
#include <wakedb/schema.h>

#include "load/nearest_name.h"
#include "load/schema_data.h"

namespace wakedb {
namespace {

using loading::find_sorted;

// What else of a definition goes by `name`, and is easily taken for its own name. Empty if nothing.
std::string_view role_of(std::string_view name, const TableDef& table) {
  if (name == table.object->name || name == loading::short_name(table.object->name)) return "type";
  return name == table.topic ? "topic" : "";
}

std::string_view role_of(std::string_view name, const MessageDef& message) {
  return name == message.event ? "event" : "";
}

template <typename Definition>
const Definition& expect_named(const std::vector<Definition>& definitions, std::string_view name,
                               std::string_view what) {
  if (const Definition* found = find_sorted(definitions, name)) return *found;
  std::string hint;
  for (const Definition& definition : definitions) {
    const std::string_view role = name.empty() ? "" : role_of(name, definition);
    if (role.empty()) continue;
    hint += fmt::format("{} the {} of {} {}", hint.empty() ? "; that is" : " and", role, what,
                        quoted_name(definition.name));
  }
  if (hint.empty()) hint = nearest_name_hint(name, definitions);
  throw Error(ErrorCode::invalid_argument,
              fmt::format("unknown {} {}{}", what, quoted_name(name), hint));
}

}  // namespace

bool TableDef::is_called(std::string_view some_name) const {
  return loading::has_name(*this, some_name);
}

bool TableDef::is_version_of(const TableDef& other) const {
  return loading::share_a_name(*this, other);
}

const IndexDef& TableDef::index(std::string_view index_name) const {
  if (const IndexDef* found = find_sorted(indexes, index_name)) return *found;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("table {} has no secondary index {}{}", quoted_name(name),
                          quoted_name(index_name), nearest_name_hint(index_name, indexes)));
}

Schema Schema::of(const TableDef& table) { return Schema(table.owner->shared_from_this()); }

std::string_view Schema::text() const { return data_->text; }

std::span<const TableDef> Schema::tables() const { return data_->tables; }

std::span<const MessageDef> Schema::messages() const { return data_->messages; }

std::vector<const TableDef*> Schema::dropped_tables() const {
  std::vector<const TableDef*> tables;
  tables.reserve(data_->dropped.size());
  for (const Schema& last : data_->dropped) tables.push_back(last.tables().data());
  return tables;
}

std::vector<const TableDef*> Schema::tables_in_history() const {
  std::vector<const TableDef*> all;
  for (const TableDef& table : tables()) all.push_back(&table);
  for (const TableDef* table : dropped_tables()) all.push_back(table);
  return all;
}

std::span<const MessageDef> Schema::retired_messages() const { return data_->retired; }

const TableDef* Schema::find_table(std::string_view name) const {
  if (const TableDef* table = find_sorted(data_->tables, name)) return table;
  const auto renamed = std::ranges::find_if(
      data_->tables, [&](const TableDef& table) { return table.is_called(name); });
  return renamed != data_->tables.end() ? &*renamed : nullptr;
}

const MessageDef* Schema::find_message(std::string_view name) const {
  return find_sorted(data_->messages, name);
}

const TableDef& Schema::table(std::string_view name) const {
  const TableDef& table = table_in_history(name);
  if (!table.dropped) return table;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("table {} was dropped; read its history, or its rows as of an earlier "
                          "revision",
                          quoted_name(name)));
}

const TableDef& Schema::table_in_history(std::string_view name) const {
  if (const TableDef* table = find_table(name)) return *table;
  for (const TableDef* table : dropped_tables()) {
    if (table->is_called(name)) return *table;
  }
  return expect_named(data_->tables, name, "table");
}

const MessageDef& Schema::message(std::string_view name) const {
  if (find_sorted(data_->retired, name) != nullptr) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("message type {} was retired; name one that the schema still has",
                            quoted_name(name)));
  }
  return expect_named(data_->messages, name, "message type");
}

bool Schema::operator==(const Schema& other) const {
  return data_ == other.data_ ||
         loading::encode_definitions(*data_) == loading::encode_definitions(*other.data_);
}

}  // namespace wakedb
