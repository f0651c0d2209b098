#include "sql/virtual_table.h"

#include <wakedb/error.h>

#include <algorithm>
#include <deque>

namespace wakedb::sql {
namespace {

struct TableHandle : sqlite3_vtab {
  const VirtualTable* table = nullptr;
  /// Each different plan so far. SQLite remembers a plan by its number.
  std::deque<Plan> plans;
};

struct CursorHandle : sqlite3_vtab_cursor {
  std::unique_ptr<Cursor> cursor;
  bool has_row = false;
};

TableHandle& handle_of(sqlite3_vtab* table) { return *static_cast<TableHandle*>(table); }
CursorHandle& handle_of(sqlite3_vtab_cursor* cursor) { return *static_cast<CursorHandle*>(cursor); }

/// Hands the exception that is being handled over to SQLite, and returns its code.
int report_failure(char*& message) noexcept {
  const auto tell = [&message](const char* text, int code) {
    sqlite3_free(message);
    message = sqlite3_mprintf("%s", text);
    return code;
  };
  try {
    throw;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::damaged) return tell(error.what(), SQLITE_CORRUPT_VTAB);
    return tell(error.what(), error.code() == ErrorCode::trimmed ? SQLITE_RANGE : SQLITE_ERROR);
  } catch (const std::bad_alloc&) {
    return SQLITE_NOMEM;
  } catch (const std::exception& error) {
    return tell(error.what(), SQLITE_ERROR);
  }
}

int guarded(char*& message, const auto& work) noexcept {
  try {
    work();
    return SQLITE_OK;
  } catch (...) {
    return report_failure(message);
  }
}

int connect_table(sqlite3* connection, void* table, int, const char* const*, sqlite3_vtab** result,
                  char** message) {
  return guarded(*message, [&] {
    auto handle = std::make_unique<TableHandle>();
    handle->table = static_cast<const VirtualTable*>(table);
    const std::string text = "CREATE TABLE x(" + handle->table->declaration() + ") WITHOUT ROWID";
    check_sqlite(connection, sqlite3_declare_vtab(connection, text.c_str()));
    *result = handle.release();
  });
}

int choose_plan(sqlite3_vtab* table, sqlite3_index_info* info) {
  bool is_possible = true;
  const int result = guarded(table->zErrMsg, [&] {
    PlanRequest request(*info);
    is_possible = handle_of(table).table->make_plan(request);
    std::deque<Plan>& plans = handle_of(table).plans;
    const auto number = std::ranges::find(plans, request.plan) - plans.begin();
    if (number == std::ssize(plans)) plans.push_back(request.plan);
    info->idxNum = static_cast<int>(number);
  });
  return is_possible ? result : SQLITE_CONSTRAINT;
}

int open_cursor(sqlite3_vtab* table, sqlite3_vtab_cursor** result) {
  return guarded(table->zErrMsg, [&] {
    auto handle = std::make_unique<CursorHandle>();
    handle->cursor = handle_of(table).table->open();
    *result = handle.release();
  });
}

int start_cursor(sqlite3_vtab_cursor* cursor, int plan, const char*, int count,
                 sqlite3_value** values) {
  CursorHandle& handle = handle_of(cursor);
  return guarded(cursor->pVtab->zErrMsg, [&] {
    handle.has_row = false;
    handle.has_row =
        handle.cursor->start(handle_of(cursor->pVtab).plans.at(static_cast<std::size_t>(plan)),
                             {values, static_cast<std::size_t>(count)});
  });
}

int advance_cursor(sqlite3_vtab_cursor* cursor) {
  CursorHandle& handle = handle_of(cursor);
  return guarded(cursor->pVtab->zErrMsg, [&] { handle.has_row = handle.cursor->advance(); });
}

int give_column(sqlite3_vtab_cursor* cursor, sqlite3_context* result, int column) {
  return guarded(cursor->pVtab->zErrMsg, [&] { handle_of(cursor).cursor->give(column, result); });
}

// With no xCreate the tables exist by themselves, and with no xUpdate nothing can write to them.
sqlite3_module make_module() {
  sqlite3_module module{};
  module.xConnect = connect_table;
  module.xBestIndex = choose_plan;
  module.xDisconnect = [](sqlite3_vtab* table) {
    delete &handle_of(table);
    return SQLITE_OK;
  };
  module.xOpen = open_cursor;
  module.xClose = [](sqlite3_vtab_cursor* cursor) {
    delete &handle_of(cursor);
    return SQLITE_OK;
  };
  module.xFilter = start_cursor;
  module.xNext = advance_cursor;
  module.xEof = [](sqlite3_vtab_cursor* cursor) { return handle_of(cursor).has_row ? 0 : 1; };
  module.xColumn = give_column;
  return module;
}

}  // namespace

bool PlanRequest::is_comparison(int number, const char* collation) const {
  const Condition one = condition(number);
  return info_.aConstraint[number].usable != 0 &&
         (one.is_equality() || one.is_lower_bound() || one.is_upper_bound()) &&
         (collation == nullptr ||
          sqlite3_stricmp(sqlite3_vtab_collation(&info_, number), collation) == 0);
}

std::vector<int> PlanRequest::conditions_on(int column, const char* collation) const {
  std::vector<int> numbers;
  for (int number = 0; number < info_.nConstraint; ++number) {
    if (condition(number).column == column && is_comparison(number, collation))
      numbers.push_back(number);
  }
  return numbers;
}

Condition PlanRequest::condition(int number) const {
  return {info_.aConstraint[number].iColumn, info_.aConstraint[number].op,
          sqlite3_vtab_in(&info_, number, -1) != 0, constant(number) != nullptr};
}

sqlite3_value* PlanRequest::constant(int number) const {
  sqlite3_value* value = nullptr;
  if (sqlite3_vtab_rhs_value(&info_, number, &value) != SQLITE_OK) return nullptr;
  // SQLite shows a long hexadecimal number as text here, though the cursor gets an integer.
  const std::string_view text = sqlite3_value_type(value) == SQLITE_TEXT ? bytes_in(value) : "";
  const std::string_view start = text.substr(text.starts_with('-') ? 1 : 0, 2);
  return start == "0x" || start == "0X" ? nullptr : value;
}

bool PlanRequest::has_constant(int number, int type) const {
  sqlite3_value* value = constant(number);
  return value != nullptr && sqlite3_value_type(value) == type;
}

void PlanRequest::take(int number) {
  if (info_.aConstraintUsage[number].argvIndex > 0) return;
  plan.conditions.push_back(condition(number));
  info_.aConstraintUsage[number].argvIndex = static_cast<int>(plan.conditions.size());
}

void add_table(sqlite3* connection, const std::string& name, std::unique_ptr<VirtualTable> table) {
  static const sqlite3_module module = make_module();
  const auto destroy = [](void* owned) { delete static_cast<VirtualTable*>(owned); };
  check_sqlite(connection, sqlite3_create_module_v2(connection, name.c_str(), &module,
                                                    table.release(), destroy));
}

// SQLite has a call for this only from version 3.41. In any version, a nested statement is
// interrupted too.
void check_interruption(sqlite3* connection) {
  check_sqlite(connection, sqlite3_exec(connection, "SELECT 1", nullptr, nullptr, nullptr));
}

void check_sqlite(sqlite3* connection, int result) {
  if (result != SQLITE_OK) throw Error(ErrorCode::invalid_argument, sqlite3_errmsg(connection));
}

}  // namespace wakedb::sql
