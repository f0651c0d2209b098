#pragma once

#include <wakedb/schema.h>
#include <wakedb/wakedb_c.h>

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "values/results.h"

namespace wakedb::c {

class Tables;

/// What stands behind a wakedb_table.
struct Table {
  Table(Tables& all, const TableDef& table);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;

  /// Throws ErrorCode::invalid_argument for NULL.
  static const Table& behind(const wakedb_table* table);

  Tables& owner;
  const Schema schema;
  const TableDef& definition;
  const std::string binary_schema;
  Names primary_key;
  Face<wakedb_table> face;
};

/// Each version of a table that a connection has shown to C, made once. Results share in owning it.
/// Any thread may call it.
class Tables : public std::enable_shared_from_this<Tables> {
 public:
  const wakedb_table* show(const TableDef& table);

 private:
  std::mutex mutex_;
  std::map<const TableDef*, Table> shown_;
};

}  // namespace wakedb::c
