// Database.sql(), on a SQLite connection of the module's own.

#include <fmt/format.h>
#include <pthread.h>
#include <wakedb/detail/c_bridge.h>

#include <array>
#include <charconv>
#include <thread>

#include "arguments.h"
#include "sql/attach.h"
#include "sql/connection.h"

namespace wakedb::python {
namespace {

auto without_gil(const auto& function) {
  const WithoutGil released;
  return function();
}

/// The mutexes that all of a process's connections share.
constexpr std::array shared_mutexes{SQLITE_MUTEX_STATIC_MAIN, SQLITE_MUTEX_STATIC_MEM,
                                    SQLITE_MUTEX_STATIC_OPEN, SQLITE_MUTEX_STATIC_PRNG,
                                    SQLITE_MUTEX_STATIC_LRU,  SQLITE_MUTEX_STATIC_PMEM,
                                    SQLITE_MUTEX_STATIC_VFS1};

void unlock_sqlite(std::size_t count) {
  while (count > 0) sqlite3_mutex_leave(sqlite3_mutex_alloc(shared_mutexes.at(--count)));
}

// SQLite does not say in which order it takes them, so this never waits while it holds one.
void lock_sqlite() {
  for (std::size_t held = 0; held < shared_mutexes.size();) {
    if (sqlite3_mutex_try(sqlite3_mutex_alloc(shared_mutexes.at(held))) == SQLITE_OK) {
      ++held;
    } else {
      unlock_sqlite(std::exchange(held, 0));
      std::this_thread::yield();
    }
  }
}

// A child's first query would wait for ever for a mutex that another thread held at the fork.
void guard_sqlite_at_forks() {
  constexpr auto unlock = [] { unlock_sqlite(shared_mutexes.size()); };
  static const bool is_guarded =
      sqlite3_initialize() == SQLITE_OK && ::pthread_atfork(lock_sqlite, unlock, unlock) == 0;
  if (!is_guarded) throw std::bad_alloc();
}

int bind_value(sqlite3_stmt* statement, int place, PyObject* value) {
  if (value == Py_None) return sqlite3_bind_null(statement, place);
  if (PyFloat_Check(value)) return sqlite3_bind_double(statement, place, PyFloat_AsDouble(value));
  if (PyLong_Check(value)) {
    int overflow = 0;
    const std::int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (overflow == 0) return sqlite3_bind_int64(statement, place, number);
    // This is how the tables give a ulong that is too large for SQLite.
    return bind_value(statement, place, object_of(std::to_string(Argument(value).count())).get());
  }
  if (PyBytes_Check(value) || PyByteArray_Check(value) || PyMemoryView_Check(value)) {
    const Object held(PyBytes_FromObject(value));
    const std::string_view bytes = bytes_in(held.get());
    return sqlite3_bind_blob64(statement, place, bytes.data(), bytes.size(), SQLITE_TRANSIENT);
  }
  if (PyUnicode_Check(value)) {
    const std::string_view text = text_in(value);
    return sqlite3_bind_text64(statement, place, text.data(), text.size(), SQLITE_TRANSIENT,
                               SQLITE_UTF8);
  }
  const Object plain = call(package_value("plain").get(), Object::share(value));
  if (plain.get() != Py_None) return bind_value(statement, place, plain.get());
  raise_error("invalid_argument", fmt::format("parameter {} is a {}, which SQL does not have",
                                              place, type_name(value)));
}

// `parameters` is a dict or a tuple.
void bind_all(sqlite3_stmt* statement, PyObject* parameters) {
  const int count = sqlite3_bind_parameter_count(statement);
  const bool by_name = PyDict_Check(parameters);
  if (!by_name && PyTuple_Size(parameters) != count) {
    raise_error("invalid_argument",
                fmt::format("the statement has {} parameters, and {} were given", count,
                            PyTuple_Size(parameters)));
  }
  for (int place = 1; place <= count; ++place) {
    const char* name = sqlite3_bind_parameter_name(statement, place);
    PyObject* value = !by_name          ? PyTuple_GetItem(parameters, place - 1)
                      : name != nullptr ? PyDict_GetItemString(parameters, name + 1)
                                        : nullptr;
    if (value == nullptr) {
      raise_error("invalid_argument",
                  fmt::format("the dict has no value for {}", name != nullptr ? name : "?"));
    }
    const int result = bind_value(statement, place, value);
    if (result != SQLITE_OK) raise_error("invalid_argument", sqlite3_errstr(result));
  }
}

Object cell_object(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) return none();
  if (type == SQLITE_INTEGER) return object_of(sqlite3_column_int64(statement, column));
  if (type == SQLITE_FLOAT) return object_of(sqlite3_column_double(statement, column));
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement, column));
  const std::string_view text(data,
                              static_cast<std::size_t>(sqlite3_column_bytes(statement, column)));
  if (type == SQLITE_BLOB) return bytes_of(text);
  // After a UNION, a column may hold other things than its type says.
  const char* declared = sqlite3_column_decltype(statement, column);
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_ulong = declared != nullptr && declared == sql::unsigned_column_type;
  return is_ulong && std::to_string(number) == text ? object_of(number) : object_of(text);
}

std::vector<Object> column_keys(const sql::Statement& statement) {
  std::vector<Object> keys;
  for (const std::string& name : statement.column_names()) keys.push_back(object_of(name));
  return keys;
}

/// Runs Python's signal handlers now and then, while SQLite works without the GIL.
struct SignalWatch {
  static int on_progress(void* context) {
    auto& watch = *static_cast<SignalWatch*>(context);
    const auto now = std::chrono::steady_clock::now();
    if (now < watch.due) return 0;
    watch.due = now + signal_interval;
    call_back([&watch] { watch.has_raised = PyErr_CheckSignals() != 0; });
    return watch.has_raised ? 1 : 0;
  }

  std::chrono::steady_clock::time_point due = std::chrono::steady_clock::now() + signal_interval;
  bool has_raised = false;
};

Object run_query(Arguments arguments) {
  auto* db = arguments[0].handle<wakedb_db>();
  std::string_view text = text_in(arguments[1].get());
  const Hide hide = arguments[3].flag() ? Hide::nothing : Hide::secrets;
  guard_sqlite_at_forks();
  SignalWatch watch;
  const sql::Connection connection =
      without_gil([&] { return sql::Connection(c::database_of(db), hide); });
  std::optional<sql::Statement> statement = without_gil([&] { return connection.prepare(text); });
  if (!statement || without_gil([&] { return connection.prepare(text); })) {
    raise_error("invalid_argument", "the query must be exactly one statement");
  }
  bind_all(statement->handle(), arguments[2].get());
  constexpr int steps_between_looks = 1000;
  sqlite3_progress_handler(connection.handle(), steps_between_looks, SignalWatch::on_progress,
                           &watch);
  const std::vector<Object> keys = column_keys(*statement);
  Object rows(PyList_New(0));
  try {
    while (without_gil([&] { return statement->step(); })) {
      const Object row(PyDict_New());
      for (int column = 0; const Object& key : keys) {
        const Object cell = cell_object(statement->handle(), column++);
        checked(PyDict_SetItem(row.get(), key.get(), cell.get()));
      }
      append(rows, row);
    }
  } catch (const Error&) {
    if (!watch.has_raised) throw;
  }
  if (watch.has_raised) throw Raised();
  return rows;
}

}  // namespace

Methods sql_methods() { return {method<run_query>("sql")}; }

}  // namespace wakedb::python
