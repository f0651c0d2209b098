#include <map>

#include "archive/archive_fixture.h"
#include "archive/directory_store.h"
#include "support/eventually.h"
#include "support/hooked_files.h"

namespace wakedb::testing {
namespace {

TEST_F(Archive, AFollowerWaitsOutAFailingStore) {
  const Database db = open(database);
  put(db);
  WatchedStore watched(target);
  std::stop_source stop;
  int failures = 0;
  watched.hook = [&](std::string_view call, std::string_view) {
    if (call == "put" && ++failures <= 3) throw Error(ErrorCode::io, "the network is down");
    if (failures > 3) stop.request_stop();
  };
  EXPECT_EQ(archive(db, watched, {.follow = true, .stop = stop.get_token()}).revision, 1U);
  EXPECT_EQ(digest_at(restored()), digest_of(db));
}

TEST_F(Archive, WorksThroughRclone) {
  std::filesystem::create_directory(target);
  const std::string config = directory / "rclone.conf";
  const std::string log = directory / "rclone.log";
  write_file(config, "");
  write_file(log, "");
  const ProcessOptions options{.environment = {"RCLONE_CONFIG=" + config}};
  const Process server({"/usr/bin/env", "rclone", "serve", "webdav", target, "--addr",
                        "127.0.0.1:0", "--log-file", log},
                       options);
  ASSERT_TRUE(eventually([&] { return contains(read_file(log), "http://127.0.0.1:"); }));
  const std::string said = read_file(log).substr(read_file(log).find("http://127.0.0.1:"));
  write_file(config, "[far]\ntype = webdav\nurl = " + said.substr(0, said.find('/', 8)) + "\n");

  const std::string remote = "rclone:far:state";
  output({"archive", target + "/state"});
  output({"apply", "-"}, transaction(put_task(1)));
  EXPECT_EQ(output({"archive", remote}, "", options), "{\"revision\":1,\"line\":1}\n");
  const std::string path = fresh();
  EXPECT_EQ(run(wakedb_with({"restore", remote, path}), "", options).out, "{\"revision\":1}\n");
  EXPECT_EQ(digest_at(path), digest_at(database));
  store = directory_store(target + "/state");
  EXPECT_EQ(store->list().size(), 7U) << "the index before stays until the new one has settled";
  EXPECT_TRUE(failed_with(attempt({"archive", "s3://bucket"}), 2, {"rclone:REMOTE:PATH"}));
  EXPECT_TRUE(failed_with(attempt({"archive", "dav:state"}), 2, {"rclone:dav:state"}));
  EXPECT_TRUE(failed_with(attempt({"archive", database + "/identity"}), 2, {"restore - NEW"}));
}

TEST_F(Archive, ATargetThatHasVanishedIsNotStartedAgain) {
  output({"archive", target});
  const Database successor = open(restored({.take_over = true}));
  const std::string other = fresh();
  output({"archive", other, "--consumer", "second"});
  std::filesystem::rename(target, fresh());
  EXPECT_TRUE(throws(ErrorCode::io, {"not at this target"}, [&] { archive(successor, *store); }));
  EXPECT_TRUE(failed_with(attempt({"archive", target}), 1, {"not at this target", "--take-over"}));
  EXPECT_FALSE(std::filesystem::exists(target));
  EXPECT_TRUE(failed_with(attempt({"archive", other}), 4, {"another archive"}));
  output({"archive", target, "--take-over"});
  output({"archive", target});
  EXPECT_EQ(verify_archive(*store), (Ranges{{1, 0, 0}}));
}

TEST_F(Archive, AFollowerWaitsForAnUnmountedDisk) {
  const Database db = open(database);
  put_and_archive(db, 1);
  put(db);
  const std::string away = fresh();
  WatchedStore watched(target);
  watched.hook = [&, done = false](std::string_view call, std::string_view name) mutable {
    if (call != "put" || std::exchange(done, true)) return;
    store->remove({std::string(name)});
    std::filesystem::rename(target, away);
    std::filesystem::create_directory(target);
  };
  std::stop_source stop;
  Words notices;
  const auto mount_later = [&](const std::string& text) {
    notices.push_back(text);
    EXPECT_EQ(store->list(), Words());
    EXPECT_EQ(consumer_status(db, "archive").value().lag, 1U);
    if (notices.size() < 2) return;
    std::filesystem::rename(away, target);
    stop.request_stop();
  };
  archive(db, watched, {.follow = true, .stop = stop.get_token(), .on_notice = mount_later});
  EXPECT_TRUE(contains(notices.at(0), "vanished"));
  EXPECT_TRUE(contains(notices.at(1), "not at this target"));
  EXPECT_EQ(verify_archive(*store), (Ranges{{1, 0, 2}}));
}

TEST_F(Archive, TheNameOfTheDirectoryIsSyncedWhoeverMadeIt) {
  for (const bool exists : {false, true}) {
    ASSERT_EQ(std::filesystem::exists(target), exists);
    HookedFiles files;
    bool is_synced = false;
    files.before_directory_sync = [&](const std::string& path) {
      is_synced = is_synced || std::filesystem::equivalent(path, directory.path());
    };
    detail::archiving::directory_store_on(files, target)->put(exists ? "a" : "b", "bytes");
    EXPECT_TRUE(is_synced);
  }
}

TEST_F(Archive, APowerCutAtATargetThatDoesNotSyncLosesOnlyItsLastMinutes) {
  const Database db = open(database);
  WatchedStore watched(target);
  watched.settling = 150s;
  std::map<std::string, Revision> put_at;
  watched.hook = [&](std::string_view call, std::string_view name) {
    if (call == "put") put_at[std::string(name)] = db.revision();
  };
  for (Revision revision = 1; revision <= 20; ++revision) {
    put(db);
    archive(db, watched);
    if (revision <= 3) continue;
    // A revision takes a minute, so the files of the last three may not be on the disk yet.
    const std::string after_cut = fresh();
    std::filesystem::copy(target, after_cut);
    for (const auto& [name, when] : put_at) {
      if (when + 3 > revision) std::filesystem::remove(std::filesystem::path(after_cut) / name);
    }
    EXPECT_EQ(verify_archive(*directory_store(after_cut)), (Ranges{{1, 0, revision - 3}}));
  }
  EXPECT_LE(files_ending(".index").size(), 6U);
  clock.advance(watched.settling);
  archive(db, watched);
  EXPECT_EQ(files_ending(".index").size(), 1U);
  EXPECT_EQ(files_ending(".run").size(), 5U);
}

TEST_F(Archive, ACommitCanBeRestoredAfterTwoCallsOfTheStore) {
  const Database db = open(database);
  WatchedStore watched(target);
  watched.settling = 1h;
  archive(db, watched);
  put(db);
  std::vector<Revision> restorable;
  watched.hook = [&](std::string_view call, std::string_view) {
    if (call == "put" || !restorable.empty()) {
      restorable.push_back(archived_ranges(*store).at(0).last);
    }
  };
  archive(db, watched);
  EXPECT_EQ(restorable, (std::vector<Revision>{0, 0, 1, 1}));
}

TEST_F(Archive, AFileThatRcloneCannotDecryptIsDamage) {
  const std::string config = directory / "rclone.conf";
  write_file(config,
             "[vault]\ntype = crypt\nfilename_encryption = off\n"
             "password = enBps7NOuqNr35XCdF63TM0\nremote = " +
                 target + "\n");
  const ProcessOptions options{.environment = {"RCLONE_CONFIG=" + config}};
  const std::string plain = fresh();
  output({"archive", plain});
  ASSERT_EQ(run({"/usr/bin/env", "rclone", "copy", plain, "vault:"}, "", options).exit_code, 0);
  // This is what a kill or a power cut leaves of the next index.
  const std::string torn = target + "/00000000000000030000000000000000.index.bin";
  write_file(torn, read_file(target + "/" + files_ending(".index.bin").at(0)).substr(0, 60));
  const Finished result = run(wakedb_with({"restore", "rclone:vault:", fresh()}), "", options);
  EXPECT_EQ(result.out, "{\"revision\":0}\n") << result.err;
}

}  // namespace
}  // namespace wakedb::testing
