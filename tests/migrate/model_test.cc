// Random migrations and writes, with an older program and a replica beside them.

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <wakedb/admin.h>
#include <wakedb/forget.h>
#include <wakedb/json.h>
#include <wakedb/replica.h>

#include <algorithm>

#include "migrate/schema_model.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

class EvolvingDatabase {
 public:
  explicit EvolvingDatabase(std::uint64_t first_seed) : random_(first_seed) {}

  void step() {
    const auto choice = random_() % 40;
    if (choice < 10) migrate();
    if (choice >= 10 && choice < 22) write();
    if (choice >= 22 && choice < 32) write_as_older_program();
    if (choice == 32) restart_older_program();
    if (choice == 33) db_.fold();
    if (choice == 34) pack(db_);
    if (choice == 35) db_.trim(db_.revision() - random_() % (db_.revision() / 2 + 1));
    if (choice == 36) forget_a_row();
    if (choice == 37) compact(path_);
    if (choice == 38) rebuild(path_);
    if (choice == 39) check_replay();
    while (const auto transaction = unsent_.next(Wait::none())) {
      append_record(replica_, transaction->record()).wait();
    }
  }

  void check() {
    verify_database(path_);
    check_past(db_, db_.revision());
    verify_database(replica_.path());
    check_past(replica_, db_.revision());
    EXPECT_EQ(replica_.snapshot().position(), db_.snapshot().position());
  }

 private:
  using Table = SchemaModel::Table;

  void note_revision() {
    states_.resize(db_.revision(), states_.back());
    states_.push_back(model_);
  }

  void migrate() {
    model_.migrate(random_);
    EXPECT_FALSE(db_.migrate(model_.schema(), {.allow_drop = true}).changes.empty());
    note_revision();
  }

  /// Sets one field, as a program that knows the table as `known`. The row is read through that
  /// too.
  void set_field(const Database& db, const Schema& schema, const Table& known, Table& table) {
    const TableDef& definition = schema.table(known.name);
    const int key = static_cast<int>(random_() % 6);
    std::size_t id = SchemaModel::any_field(known, random_);
    const auto value = static_cast<std::int64_t>(random_() % 5)
                       << (8 * std::min<std::size_t>(known.fields[id].type, 3));
    const std::string member = fmt::format(R"("{}":"{}")", known.fields[id].name, value);
    db.write({}, [&](WriteTxn& txn) {
      const std::optional<Row> stored = txn.get(definition, {key});
      const RowBuffer row =
          stored ? patch_from_json({&definition, stored->bytes}, "{" + member + "}")
                 : row_from_json(definition, fmt::format(R"({{"{}":{},{}}})", known.fields[0].name,
                                                         key, member));
      txn.put(row.row());
    });
    for (std::size_t later = id; later < table.fields.size(); ++later) {
      if (table.fields[later].source == id) id = later;
    }
    table.rows[key][id] = value;
    note_revision();
  }

  void write() {
    Table& table = model_.tables[model_.any_table(random_)];
    if (random_() % 5 != 0) return set_field(db_, db_.schema(), table, table);
    const int key = static_cast<int>(random_() % 6);
    db_.write({}, [&](WriteTxn& txn) { txn.erase(table.name, {key}); });
    table.rows.erase(key);
    note_revision();
  }

  static bool was_widened(const Table& known, const Table& table) {
    const auto is_copy_of_known = [&](const SchemaModel::Field& field) {
      return field.source != 0 && field.source < known.fields.size();
    };
    return std::any_of(table.fields.begin() + std::ssize(known.fields), table.fields.end(),
                       is_copy_of_known);
  }

  void write_as_older_program() {
    const std::size_t place = older_.any_table(random_);
    Table& table = model_.tables[place];
    try {
      set_field(older_handle_, older_schema_, older_.tables[place], table);
      EXPECT_FALSE(table.dropped);
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), table.dropped ? invalid : ErrorCode::schema_mismatch) << error.what();
      EXPECT_TRUE(table.dropped || was_widened(older_.tables[place], table)) << error.what();
    }
  }

  void restart_older_program() {
    const SchemaModel& chosen =
        states_[states_.size() - 1 - random_() % std::min<std::size_t>(states_.size(), 20)];
    bool would_misread = false;
    for (std::size_t place = 0; place < chosen.tables.size(); ++place) {
      const Table& table = model_.tables[place];
      would_misread = would_misread || (!table.dropped && was_widened(chosen.tables[place], table));
    }
    const Schema schema = chosen.schema();
    const auto open = [&] {
      return Database::open(path_, schema, {.migrate = true, .allow_drop = true});
    };
    if (would_misread) {
      EXPECT_TRUE(throws(ErrorCode::schema_mismatch, {"was replaced by"}, open));
      return;
    }
    older_handle_ = open();
    older_schema_ = schema;
    older_ = chosen;
    EXPECT_EQ(db_.schema(), model_.schema()) << "an older program never migrates";
  }

  void forget_a_row() {
    const std::size_t place = random_() % model_.tables.size();
    Table& table = model_.tables[place];
    const int key = static_cast<int>(random_() % 6);
    if (!table.dropped) db_.write({}, [&](WriteTxn& txn) { txn.erase(table.name, {key}); });
    // A record that has lost something cannot be sent.
    while (const auto transaction = unsent_.next(Wait::none())) {
      append_record(replica_, transaction->record()).wait();
    }
    // The replica is not trimmed, so it would keep what the primary has no more use for.
    replica_.trim(db_.snapshot().floor());
    forget(db_, table.name, {{key}}, {.actor = "dpo", .reason = "asked"});
    table.rows.erase(key);
    note_revision();
    for (SchemaModel& state : states_) {
      if (place < state.tables.size()) state.tables[place].rows.erase(key);
    }
  }

  void check_replay() {
    const Revision floor = db_.snapshot().floor();
    const Revision last = floor + random_() % (db_.revision() - floor + 1);
    const TempDirectory copy;
    replay(path_, copy / "db", {.to = last});
    verify_database(copy / "db");
    check_past(Database::open(copy / "db"), last);
  }

  void check_past(const Database& db, Revision last) const {
    for (Revision revision = db.snapshot().floor(); revision <= last; ++revision) {
      const Snapshot snapshot = db.snapshot_at(revision);
      const SchemaModel& state = states_.at(revision);
      ASSERT_EQ(snapshot.schema(), state.schema()) << "at " << revision;
      for (const Table& table : state.tables) {
        if (!table.dropped) check_table(snapshot, state, table);
      }
    }
  }

  static void check_table(const Snapshot& snapshot, const SchemaModel& state, const Table& table) {
    std::string lines;
    for (const Row& row : snapshot.scan(table.name)) lines += to_json(row) + "\n";
    ASSERT_EQ(lines, state.json_of(table)) << table.name << " at " << snapshot.revision();
    const Schema schema = snapshot.schema();
    for (const IndexDef& index : schema.table(table.name).indexes) {
      const FieldDef& field = index.fields[0].leaf();
      const auto is_zero = [&](const auto& row) {
        return !row.second.contains(field.id) || row.second.at(field.id) == 0;
      };
      EXPECT_EQ(snapshot.scan(index).eq(field.kind == Kind::string ? Value("0") : Value(0)).count(),
                static_cast<std::size_t>(std::ranges::count_if(table.rows, is_zero)));
    }
  }

  std::mt19937_64 random_;
  const TempDirectory directory_;
  const std::string path_ = directory_ / "db";
  SchemaModel model_;
  /// By revision.
  std::vector<SchemaModel> states_{model_};
  const Database db_ = Database::open(path_, model_.schema());
  const Database replica_ = create_replica(directory_ / "replica", first_record(db_));
  LogReader unsent_ = db_.read_log(0);
  SchemaModel older_ = model_;
  Schema older_schema_ = older_.schema();
  Database older_handle_ = Database::open(path_, older_schema_);
};

TEST(EvolvingModel, EveryPastStateAgreesAcrossMigrationsOfEveryKind) {
  keep_temporary_files_in_memory();
  const std::uint64_t first_seed = seed();
  for (int round = 0; round < rounds(3, 100) && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    EvolvingDatabase database(first_seed + static_cast<unsigned>(round));
    for (int step = 1; step <= 120 && !HasFailure(); ++step) {
      database.step();
      if (step % 40 == 0) database.check();
    }
  }
}

}  // namespace
}  // namespace wakedb::testing
