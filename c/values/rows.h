#pragma once

#include <wakedb/row.h>
#include <wakedb/wakedb_c.h>

#include <optional>

#include "values/tables.h"

namespace wakedb::c {

/// A result with a copy of `row`, shown as `table`. A copy holds no snapshot open, and no close on
/// another thread can take it away.
const wakedb_row* copy_row(const Row& row, const Table& table);

/// The two images of a change or an event, which must outlive this.
class Images {
 public:
  /// Sets the table and the images of `shown`.
  template <typename Source, typename Public>
  void show(const Source& source, const wakedb_table* table, Public& shown) {
    shown.table = table;
    shown.before = show(source.before(), table, before_);
    shown.after = show(source.after(), table, after_);
  }

 private:
  static const wakedb_row* show(const std::optional<Row>& image, const wakedb_table* table,
                                Face<wakedb_row>& face);

  Face<wakedb_row> before_;
  Face<wakedb_row> after_;
};

}  // namespace wakedb::c
