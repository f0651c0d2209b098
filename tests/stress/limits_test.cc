#include <sys/resource.h>
#include <sys/stat.h>
#include <wakedb/json.h>
#include <wakedb/limits.h>

#include <filesystem>
#include <set>

#include "db/fixture.h"
#include "os/bytes.h"
#include "os/file_header.h"
#include "os/hash.h"
#include "support/child.h"
#include "support/sanitizers.h"

namespace wakedb::testing {
namespace {

namespace fs = std::filesystem;
using things::counters;

constexpr std::size_t mebibyte = std::size_t{1} << 20;

class Limits : public DatabaseTest {
 protected:
  /// Runs `body` in a process whose heap and stacks together may not pass `mebibytes`.
  int under_memory_cap(std::size_t mebibytes, const std::function<void(const Database&)>& body,
                       int resource = RLIMIT_DATA) {
    db.close();
    Child child([&] {
      const rlimit cap{mebibytes * mebibyte, mebibytes * mebibyte};
      require(sanitized || ::setrlimit(resource, &cap) == 0, "cannot cap memory");
      body(Database::open(path));
    });
    const int exit_code = child.wait();
    reopen();
    return exit_code;
  }

  static void require_refused(std::string_view limit, const std::function<void()>& action) {
    const auto result = throws(ErrorCode::limit_exceeded, {limit}, action);
    require(result, result.message());
  }
};

/// A row of exactly `bytes`, which must be a multiple of 8.
RowBuffer row_of_size(const std::string& name, std::size_t bytes) {
  std::string encoded(things::CounterTable::encode_record(
      {.name = name, .payload = std::vector<std::uint8_t>(bytes - 256)}));
  encoded.resize(bytes);
  return {things::schema().table("counters"), encoded};
}

TEST_F(Limits, RowWorksAtItsLimitAndIsRefusedPastIt) {
  EXPECT_EQ(
      under_memory_cap(
          192,
          [](const Database& own) {
            const RowBuffer largest = row_of_size("largest", limits::row_bytes);
            own.write({}, [&](WriteTxn& txn) { txn.put(largest.row()); });
            const std::string one_more = std::string(largest.row().bytes) + '\0';
            require_refused("16777216", [&] {
              own.write({}, [&](WriteTxn& txn) { txn.put(Row{largest.row().table, one_more}); });
            });
            require_refused("16 MiB", [&] { set_counter(own, "typed", 1, limits::row_bytes); });
          }),
      0);
  before_and_after_fold([](const Snapshot& snapshot) {
    EXPECT_EQ(snapshot.revision(), 1U);
    EXPECT_EQ(snapshot.get("counters", {"largest"})->bytes.size(), limits::row_bytes);
  });
}

TEST_F(Limits, TransactionWorksJustUnderItsLimitAndIsRefusedAtThePutThatPassesIt) {
  const auto fill = [](WriteTxn& txn) {
    for (int i = 0; i < 16; ++i) {
      const RowBuffer row = row_of_size(std::to_string(i), limits::row_bytes - 128);
      txn.put(row.row());
    }
  };
  EXPECT_EQ(under_memory_cap(448,
                             [&](const Database& own) {
                               require_refused("256 MiB", [&] {
                                 own.write({}, [&](WriteTxn& txn) {
                                   fill(txn);
                                   txn.put(counters, {.name = "last straw",
                                                      .payload = std::vector<std::uint8_t>(1024)});
                                 });
                               });
                             }),
            0);
  EXPECT_EQ(db.revision(), 0U);
  EXPECT_EQ(db.write({}, fill).changes, 16U);
  EXPECT_EQ(db.read_log(0).next()->changes().size(), 16U);
}

TEST_F(Limits, NamesAndKeysWorkAtTheirLimitsAndAreRefusedPastThem) {
  EXPECT_EQ(under_memory_cap(
                96,
                [](const Database& own) {
                  const auto at_and_past = [](std::size_t limit,
                                              const std::function<void(const std::string&)>& use) {
                    use(std::string(limit, 'x'));
                    for (const std::size_t size : {limit + 1, 8 * mebibyte})
                      require_refused("", [&] { use(std::string(size, 'x')); });
                  };
                  const auto write = [&](const Database::TxnFunction& function) {
                    own.write({}, function);
                  };
                  at_and_past(limits::primary_key_bytes,
                              [&](const std::string& key) { set_counter(own, key, 1); });
                  at_and_past(limits::indexed_value_bytes, [&](const std::string& tag) {
                    write([&](WriteTxn& txn) {
                      txn.put(things::tasks, {.project = "p", .id = 1, .tags = {{tag}}});
                    });
                  });
                  at_and_past(limits::consumer_name_bytes, [&](const std::string& name) {
                    write([&](WriteTxn& txn) { txn.set_note(name, "key", "value"); });
                  });
                  at_and_past(limits::note_key_bytes, [&](const std::string& key) {
                    write([&](WriteTxn& txn) { txn.set_note("name", key, "value"); });
                  });
                  at_and_past(limits::trim_actor_bytes,
                              [&](const std::string& actor) { own.trim(1, {.actor = actor}); });
                }),
            0);
  EXPECT_EQ(db.revision(), 2U);
  EXPECT_EQ(db.stats().last_trim->actor.size(), limits::trim_actor_bytes);
}

TEST_F(Limits, NestingWorksAtItsLimitAndIsRefusedPastIt) {
  const Schema schema = Schema::parse(R"(include "wakedb.fbs";
      table Doc (stored: "docs", primary_key: "id") { id: int; body: string (json); })");
  EXPECT_EQ(under_memory_cap(96,
                             [&](const Database&) {
                               const Database docs = Database::open(directory / "docs", schema);
                               const auto put_nested = [&](std::size_t depth) {
                                 const RowBuffer row =
                                     row_from_json(schema.table("docs"),
                                                   R"({"id":1,"body":)" + std::string(depth, '[') +
                                                       std::string(depth, ']') + "}");
                                 docs.write({}, [&](WriteTxn& txn) { txn.put(row.row()); });
                               };
                               put_nested(limits::nesting_depth);
                               for (const std::size_t depth : {limits::nesting_depth + 1, mebibyte})
                                 require_refused("64", [&] { put_nested(depth); });
                               require(docs.revision() == 1, "something was written");
                             }),
            0);
}

TEST_F(Limits, TablesAndIndexesWorkAtTheirLimitAndAreRefusedPastIt) {
  // Each version has new names for all its indexes, and so uses new ids.
  const auto with_indexes = [](std::size_t version, std::size_t count) {
    std::string indexes;
    for (std::size_t i = 0; i < count; ++i) {
      indexes.append(i == 0 ? "v" : "; v").append(std::to_string(version * 1000 + i)).append("=id");
    }
    return Schema::parse(
        R"(include "wakedb.fbs"; table T (stored: "t", primary_key: "id", index: ")" + indexes +
        "\") { id: int; }");
  };
  const Database many = Database::open(directory / "many", with_indexes(0, 499));
  for (std::size_t version = 1; version < limits::tables_and_indexes / 500; ++version) {
    many.migrate(with_indexes(version, 500));
  }
  EXPECT_TRUE(
      throws(ErrorCode::limit_exceeded, {"32000"}, [&] { many.migrate(with_indexes(999, 1)); }));
}

TEST_F(Limits, SnapshotsPastTheirLimitAreRefusedUntilOneEnds) {
  const Database few = Database::open(directory / "few", things::schema(), {.max_snapshots = 8});
  std::vector<Snapshot> snapshots;
  snapshots.reserve(8);
  for (int i = 0; i < 8; ++i) snapshots.push_back(few.snapshot());
  EXPECT_TRUE(throws(ErrorCode::limit_exceeded, {"max_snapshots"}, [&] { few.snapshot(); }));
  snapshots.pop_back();
  EXPECT_EQ(few.revision(), 0U);
}

TEST_F(Limits, TablesThatOutgrowTheirMapLoseNothing) {
  reopen({.max_unfolded_bytes = mebibyte, .max_table_bytes = mebibyte});
  Revision acknowledged = 0;
  EXPECT_TRUE(throws(ErrorCode::no_space, {"max_table_bytes"}, [&] {
    while (acknowledged < 100)
      acknowledged = set_counter(db, std::to_string(acknowledged), 1, 100000).revision;
  }));
  reopen();
  EXPECT_EQ(set_counter(db, "next", 1).revision, acknowledged + 1);
  EXPECT_EQ(db.stats().tables.at(0).rows, acknowledged + 1);
}

TEST_F(Limits, DatabaseWorksInLittleAddressSpace) {
  EXPECT_EQ(under_memory_cap(
                1024,
                [](const Database& own) {
                  for (int i = 1; i <= 20; ++i) set_counter(own, "a", i, mebibyte);
                  own.fold();
                },
                RLIMIT_AS),
            0);
  EXPECT_EQ(counter(db.snapshot(), "a"), 20);
}

TEST_F(Limits, TransactionThatRunsOutOfMemoryWritesNothing) {
  if (sanitized) GTEST_SKIP() << "memory cannot be capped under a sanitizer";
  EXPECT_EQ(under_memory_cap(96,
                             [](const Database& own) {
                               try {
                                 own.write({}, [](WriteTxn& txn) {
                                   for (int i = 0; i < 200; ++i)
                                     txn.put(counters,
                                             {.name = std::to_string(i),
                                              .payload = std::vector<std::uint8_t>(mebibyte)});
                                 });
                               } catch (const std::bad_alloc&) {
                                 set_counter(own, "after", 1);
                               }
                             }),
            0);
  EXPECT_EQ(db.revision(), 1U);
  EXPECT_EQ(db.stats().tables.at(0).rows, 1U);
}

using Misuse = DatabaseTest;

TEST_F(Misuse, NewerFormatIsRefusedAndLeftAlone) {
  set_counter(db, "a", 1);
  db.close();
  for (const std::string& file : {path + "/identity", path + "/log/0000000000000000.log"}) {
    const std::string original = read_file(file);
    auto header = detail::from_bytes<detail::FileHeader>(original);
    ++header.version;
    header.checksum =
        detail::hash(detail::bytes_of(header).substr(0, offsetof(detail::FileHeader, checksum)));
    const std::string newer =
        std::string(detail::bytes_of(header)) + original.substr(sizeof header);
    write_file(file, newer);
    EXPECT_TRUE(throws(ErrorCode::unsupported_format, {file, "format 3"},
                       [&] { Database::open(path, things::schema()); }));
    EXPECT_TRUE(read_file(file) == newer);
    write_file(file, original);
  }
  EXPECT_EQ(Database::open(path).revision(), 1U);
}

TEST_F(Misuse, SecondOpenThroughAnotherNameSharesTheDatabase) {
  set_counter(db, "a", 1);
  db.fold();
  const Snapshot held = db.snapshot();
  fs::create_directory_symlink(path, directory / "link");
  for (int i = 2; i < 10; ++i) {
    const Database second = Database::open(directory / "link");
    set_counter(second, "a", i);
    second.fold();
  }
  EXPECT_EQ(counter(held, "a"), 1);
  EXPECT_EQ(counter(db.snapshot(), "a"), 9);
}

TEST_F(Misuse, ObjectsThatOutliveACloseWorkOrRefuse) {
  set_counter(db, "a", 1);
  const PendingCommit pending =
      db.write_async({}, [](WriteTxn& txn) { txn.put(counters, {.name = "a", .value = 2}); });
  db.sync();
  const Snapshot past = db.snapshot_at(1);
  LogReader log = db.read_log(0);
  std::optional<Scan> escaped;
  db.write({}, [&](WriteTxn& txn) { escaped = txn.scan("counters"); });
  db.close();

  EXPECT_EQ(pending.wait().revision, 2U);
  EXPECT_EQ(counter(past, "a"), 1);
  EXPECT_EQ(escaped->count(), 1U);
  EXPECT_TRUE(throws(ErrorCode::misuse, {"closed"}, [&] { log.next(); }));
  EXPECT_TRUE(throws(ErrorCode::misuse, {"closed"}, [&] { log.descriptor(); }));
}

TEST_F(Misuse, ObjectsInheritedThroughForkRefuseAndCanBeDestroyed) {
  set_counter(db, "a", 1);
  std::optional<LogReader> log = db.read_log(0);
  log->descriptor();
  std::optional<ConsumerLock> lock = db.lock_consumer("mailer");
  Child child([&] {
    require(throws(ErrorCode::misuse, {"fork"}, [&] { log->next(); }), "it read the log");
    require(throws(ErrorCode::misuse, {"fork"}, [&] { db.close(); }), "it closed");
    log.reset();
    lock.reset();
    const Database last_copy = std::move(db);
  });
  EXPECT_EQ(child.wait(), 0);
  EXPECT_TRUE(db.consumer_is_active("mailer"));
  EXPECT_EQ(log->next()->revision(), 1U);
}

TEST_F(Misuse, FilesHaveTheModeAskedForWhateverTheUmask) {
  const auto modes_after_use = [&](const std::string& name, const Options& options, mode_t mask) {
    const mode_t old_mask = ::umask(mask);
    Database::create(directory / name, things::schema(), options);
    fs::remove(directory / name + "/control");
    set_counter(Database::open(directory / name), "a", 1, 300000);
    ::umask(old_mask);
    std::set<unsigned> modes = {static_cast<unsigned>(fs::status(directory / name).permissions())};
    for (const auto& entry : fs::recursive_directory_iterator(directory / name)) {
      modes.insert(static_cast<unsigned>(entry.status().permissions()));
    }
    return modes;
  };
  EXPECT_EQ(modes_after_use("private", {}, 0), (std::set<unsigned>{0600, 0700}));
  EXPECT_EQ(modes_after_use("team", {.permissions = 0660}, 077), (std::set<unsigned>{0660, 0770}));
}

}  // namespace
}  // namespace wakedb::testing
