#include <sqlite3.h>
#include <unistd.h>

#include <stdexcept>

#include "engines/engine.h"

namespace wakedb::bench {
namespace {

// Debian builds SQLite with secure_delete on, which costs writes that no other engine makes.
constexpr const char* pragmas = R"(
  PRAGMA busy_timeout = 60000;
  PRAGMA journal_mode = WAL;
  PRAGMA wal_autocheckpoint = 65536;
  PRAGMA cache_size = -1048576;
  PRAGMA mmap_size = 2147418112;
  PRAGMA temp_store = MEMORY;
  PRAGMA secure_delete = OFF;
)";

constexpr const char* tables = R"(
  CREATE TABLE items (key BLOB PRIMARY KEY, owner INTEGER, version INTEGER, payload BLOB)
    WITHOUT ROWID;
  CREATE INDEX by_owner ON items (owner);
  CREATE TABLE changes (
    id INTEGER PRIMARY KEY, key BLOB,
    old_owner INTEGER, old_version INTEGER, old_payload BLOB,
    new_owner INTEGER, new_version INTEGER, new_payload BLOB);

  CREATE TRIGGER log_insert AFTER INSERT ON items BEGIN
    INSERT INTO changes VALUES (
      NULL, new.key, NULL, NULL, NULL, new.owner, new.version, new.payload);
  END;
  CREATE TRIGGER log_update AFTER UPDATE ON items BEGIN
    INSERT INTO changes VALUES (
      NULL, new.key, old.owner, old.version, old.payload, new.owner, new.version, new.payload);
  END;
)";

using Connection = std::unique_ptr<sqlite3, decltype(&sqlite3_close)>;

void check(sqlite3* connection, int status, int expected = SQLITE_OK) {
  if (status != expected) {
    throw std::runtime_error(std::string("SQLite: ") + sqlite3_errmsg(connection));
  }
}

void execute(const Connection& connection, const char* sql) {
  check(connection.get(), sqlite3_exec(connection.get(), sql, nullptr, nullptr, nullptr));
}

Connection open_database(const std::string& path, Commits commits) {
  // Counting allocations takes a lock for each. This only has effect before the first open.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);

  const bool is_new = ::access(path.c_str(), F_OK) != 0;
  sqlite3* handle = nullptr;
  const int status =
      sqlite3_open_v2(path.c_str(), &handle,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  Connection connection(handle, sqlite3_close);
  check(handle, status);
  // The WAL keeps its length, because overwriting a file syncs faster than growing one.
  int keep_wal = 1;
  check(handle, sqlite3_file_control(handle, "main", SQLITE_FCNTL_PERSIST_WAL, &keep_wal));
  execute(connection, pragmas);
  execute(connection, commits == Commits::buffered ? "PRAGMA synchronous = NORMAL"
                                                   : "PRAGMA synchronous = FULL");
  if (is_new) execute(connection, tables);
  return connection;
}

/// A prepared statement. It does not copy the bytes that it is given.
class Statement {
 public:
  Statement(const Connection& connection, const char* sql) : connection_(connection.get()) {
    check(connection_, sqlite3_prepare_v3(connection_, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                          &statement_, nullptr));
  }
  Statement(const Statement&) = delete;
  Statement& operator=(const Statement&) = delete;
  ~Statement() { sqlite3_finalize(statement_); }

  /// Runs it with these parameters, calling `visit` at each row of the result.
  template <typename Visit, typename... Parameters>
  void query(const Visit& visit, const Parameters&... parameters) {
    [[maybe_unused]] int position = 0;
    (bind(++position, parameters), ...);
    int status = SQLITE_OK;
    while ((status = sqlite3_step(statement_)) == SQLITE_ROW) visit(*this);
    check(connection_, status, SQLITE_DONE);
    sqlite3_reset(statement_);
  }

  template <typename... Parameters>
  void run(const Parameters&... parameters) {
    query([](const Statement&) {}, parameters...);
  }

  std::uint64_t number(int column) const {
    return static_cast<std::uint64_t>(sqlite3_column_int64(statement_, column));
  }

  std::string_view bytes(int column) const {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
  }

  /// The item whose owner, version and payload are the columns from `first` on.
  Item item(std::string_view key, int first) const {
    return {key, number(first), number(first + 1), bytes(first + 2)};
  }

 private:
  void bind(int position, std::uint64_t number) {
    check(connection_,
          sqlite3_bind_int64(statement_, position, static_cast<sqlite3_int64>(number)));
  }
  void bind(int position, std::string_view bytes) {
    check(connection_,
          sqlite3_bind_blob64(statement_, position, bytes.data(), bytes.size(), SQLITE_STATIC));
  }

  sqlite3* connection_;
  sqlite3_stmt* statement_ = nullptr;
};

class SqliteEngine final : public Engine {
 public:
  SqliteEngine(const std::string& directory, Commits commits)
      : directory_(directory),
        commits_(commits),
        connection_(open_database(directory + "/items.sqlite", commits)) {}

  std::unique_ptr<Engine> connect() override {
    return std::make_unique<SqliteEngine>(directory_, commits_);
  }

  void insert(std::span<const Item> items) override {
    begin_write_.run();
    for (const Item& item : items) insert_.run(item.key, item.owner, item.version, item.payload);
    commit_.run();
  }

  void update(std::span<const Update> updates) override {
    begin_write_.run();
    for (const Update& update : updates) {
      if (update.new_owner) {
        update_with_owner_.run(update.payload, *update.new_owner, view_of(update.key));
      } else {
        update_.run(update.payload, view_of(update.key));
      }
      if (sqlite3_changes(connection_.get()) != 1) throw std::runtime_error("a row is missing");
    }
    commit_.run();
  }

  std::uint64_t get(std::span<const ItemKey> keys) override {
    std::uint64_t sum = 0;
    std::size_t found = 0;
    begin_read_.run();
    for (const ItemKey& key : keys) {
      const auto read = [&](const Statement& row) {
        sum += glance_at(row.item(view_of(key), 0));
        ++found;
      };
      select_.query(read, view_of(key));
    }
    commit_.run();
    if (found != keys.size()) throw std::runtime_error("a row is missing");
    return sum;
  }

  Glances scan() override {
    Glances rows;
    select_all_.query([&](const Statement& row) { rows.add(row.item({}, 0)); });
    return rows;
  }

  Glances index_scan(std::span<const std::uint64_t> owners) override {
    Glances rows;
    begin_read_.run();
    for (const std::uint64_t owner : owners) {
      select_owned_.query([&](const Statement& row) { rows.add(row.item({}, 0)); }, owner);
    }
    commit_.run();
    return rows;
  }

  std::uint64_t log_end() override {
    std::uint64_t end = 0;
    Statement last(connection_, "SELECT max(id) FROM changes");
    last.query([&](const Statement& row) { end = row.number(0); });
    return end;
  }

  Glances replay(std::uint64_t after) override {
    Glances changes;
    read_log(after, [&](const Item& old, const Item& now) { changes.add(old, now); });
    return changes;
  }

  void settle() override {
    check(connection_.get(),
          sqlite3_wal_checkpoint_v2(connection_.get(), nullptr, SQLITE_CHECKPOINT_RESTART, nullptr,
                                    nullptr));
  }

  // A write starts the WAL afresh. Otherwise the next open would find all its old pages valid.
  void finish_loading() override {
    settle();
    execute(connection_, "PRAGMA user_version = 1");
  }

  void favour_reads(bool beside_writer) override {
    // Each read of a page first searches the WAL, so a short one is best.
    execute(connection_, "PRAGMA wal_autocheckpoint = 1000");
    settle();
    // A reader drops its mapping whenever another connection has committed.
    if (beside_writer) execute(connection_, "PRAGMA mmap_size = 0");
  }

  Contents contents(std::uint64_t after) override {
    Contents contents;
    Statement rows(connection_, "SELECT key, owner, version, payload FROM items");
    rows.query([&](const Statement& row) { contents.add_row(row.item(row.bytes(0), 1)); });

    Statement index(connection_, "SELECT owner, key FROM items INDEXED BY by_owner ORDER BY owner");
    index.query(
        [&](const Statement& entry) { contents.add_index_entry(entry.number(0), entry.bytes(1)); });

    read_log(after, [&](const Item& old, const Item& now) { contents.add_change(old, now); });
    return contents;
  }

 private:
  template <typename Visit>
  void read_log(std::uint64_t after, const Visit& visit) {
    const auto read = [&](const Statement& change) {
      const std::string_view key = change.bytes(0);
      visit(change.item(key, 1), change.item(key, 4));
    };
    select_changes_.query(read, after);
  }

  std::string directory_;
  Commits commits_;
  Connection connection_;
  Statement begin_read_{connection_, "BEGIN"};
  Statement begin_write_{connection_, "BEGIN IMMEDIATE"};
  Statement commit_{connection_, "COMMIT"};
  Statement select_{connection_, "SELECT owner, version, payload FROM items WHERE key = ?"};
  Statement select_all_{connection_, "SELECT owner, version, payload FROM items ORDER BY key"};
  Statement select_owned_{connection_, "SELECT owner, version, payload FROM items WHERE owner = ?"};
  Statement select_changes_{connection_,
                            "SELECT key, old_owner, old_version, old_payload, new_owner, "
                            "new_version, new_payload FROM changes WHERE id > ? ORDER BY id"};
  // OR FAIL spares SQLite a journal for undoing each statement on its own.
  Statement insert_{connection_, "INSERT OR FAIL INTO items VALUES (?, ?, ?, ?)"};
  // Naming the owner in every update would rewrite its index entry each time.
  Statement update_{connection_,
                    "UPDATE OR FAIL items SET version = version + 1, payload = ? WHERE key = ?"};
  Statement update_with_owner_{
      connection_,
      "UPDATE OR FAIL items SET version = version + 1, payload = ?, owner = ? WHERE key = ?"};
};

}  // namespace

EngineKind sqlite_engine() { return {"sqlite", sqlite3_libversion(), open_engine<SqliteEngine>}; }

}  // namespace wakedb::bench
