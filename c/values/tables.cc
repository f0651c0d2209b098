#include "values/tables.h"

#include <wakedb/detail/c_bridge.h>

#include "handles/errors.h"
#include "values/binary_schema.h"

namespace wakedb::c {

Table::Table(Tables& all, const TableDef& table)
    : owner(all),
      schema(Schema::of(table)),
      definition(table),
      binary_schema(binary_schema_of(table)) {
  for (const FieldPath& part : table.primary_key) primary_key.add(part.name);
  face = {{.source = this},
          {table.name.c_str(), table.topic.c_str(), primary_key.finish(), bytes_of(binary_schema)}};
}

const Table& Table::behind(const wakedb_table* table) {
  return *static_cast<const Table*>(tag_of(required(table, "table")).source);
}

const wakedb_table* Tables::show(const TableDef& table) {
  const std::lock_guard lock(mutex_);
  return &shown_.try_emplace(&table, *this, table).first->second.face.value;
}

const TableDef& definition_of(const wakedb_table* table) { return Table::behind(table).definition; }

}  // namespace wakedb::c
