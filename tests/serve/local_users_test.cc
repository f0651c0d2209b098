#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <random>

#include "serve/permissions.h"
#include "serve/routes.h"
#include "serve/serve_fixture.h"

namespace wakedb::testing {
namespace {

/// Both `nobody` and its group.
constexpr id_t nobody_id = 65534;
/// No user or group has this id.
constexpr id_t unlisted_id = 54321;

using UnknownUsers = ServeTest;

TEST_F(UnknownUsers, ARequestOfAnUnknownUserIsRefused) {
  serve::Site site{.database = Database::open(database)};
  serve::Request request{.target = "/v1/status", .host = "localhost"};
  const serve::Response response = serve::answer(site, request);
  EXPECT_EQ(response.status, 403);
  EXPECT_TRUE(contains(response.body, "cannot tell which user"));
  request.user = unlisted_id;
  EXPECT_EQ(serve::answer(site, request).status, 403);
  request.user = ::geteuid();
  EXPECT_EQ(serve::answer(site, request).status, 200);
}

class LocalUsers : public ServeTest {
 protected:
  void SetUp() override {
    if (::geteuid() != 0) GTEST_SKIP() << "only root can act as other users";
    add_tasks(1, 1, R"(,"owner":"private")");
    ::chmod(directory.path().c_str(), 0755);
  }

  /// A socket belongs to the file-system user of the thread that makes it.
  template <typename Action>
  static Answer as_user(uid_t user, const Action& action) {
    ::setfsuid(user);
    Answer answer = action();
    ::setfsuid(0);
    return answer;
  }

  Answer get_as(uid_t user, const std::string& target = "/v1/tables/tasks/rows") const {
    return as_user(user, [&] { return get(target); });
  }

  void change(const char* program, const std::string& setting) const {
    ASSERT_EQ(run({program, "-R", setting, database}).exit_code, 0);
  }
};

TEST_F(LocalUsers, AnotherUserGetsNothingOfAPrivateDatabase) {
  start();
  for (const char* target : {"/v1/tables/tasks/rows", "/v1/event/stream", "/v1/log", "/v1/status",
                             "/v1/schema", "/v1/consumers", "/metrics", "/v1/nothing"}) {
    EXPECT_TRUE(refused(get_as(nobody_id, target), 403, "user 65534")) << target;
  }
  EXPECT_TRUE(contains(get_as(0).body, "private"));
}

TEST_F(LocalUsers, TheOwnerAndRootAreAdmittedWhoeverRunsTheServer) {
  change("chown", "65534:65534");
  for (const bool unprivileged : {false, true}) {
    server.emplace(command({"serve", "--listen", "127.0.0.1:0"}),
                   ProcessOptions{.unprivileged = unprivileged});
    const std::string quoted = member(server->read_line().value(), "url");
    url = quoted.substr(1, quoted.size() - 2);
    EXPECT_EQ(get_as(nobody_id).status, 200);
    EXPECT_EQ(get_as(0).status, 200);
    EXPECT_EQ(get_as(unlisted_id).status, 403);
    stop();
  }
}

TEST_F(LocalUsers, TheTokenAdmitsAnyUser) {
  write_file(directory / "token", "word");
  start({"--token-file", directory / "token"});
  const auto ask = [&] { return get("/v1/status", {.headers = {{"X-Nomad-Token", "word"}}}); };
  EXPECT_EQ(as_user(nobody_id, ask).status, 200);
}

TEST_F(LocalUsers, AGroupsBitsApplyToItsMembers) {
  start();
  change("chgrp", "65534");
  change("chmod", "g+rX");
  EXPECT_EQ(get_as(nobody_id).status, 200);
  EXPECT_EQ(get_as(unlisted_id).status, 403);

  // A user whose groups are not known could be in the one that is shut out.
  change("chmod", "g=,o+rX");
  EXPECT_EQ(get_as(nobody_id).status, 403);
  EXPECT_EQ(get_as(unlisted_id).status, 403);
  change("chgrp", "0");
  EXPECT_EQ(get_as(nobody_id).status, 200);
}

TEST_F(LocalUsers, EveryFileAndEveryDirectoryAboveCountsAtEachRequest) {
  change("chmod", "a+rX");
  write_file(database + "/firewall.calls", "");
  ::chmod((database + "/firewall.calls").c_str(), 0600);
  start();
  Words paths{directory.path(), database, database + "/log", database + "/tables.mdb"};
  for (const auto& entry : std::filesystem::directory_iterator(database + "/log")) {
    paths.push_back(entry.path());
  }
  HttpClient client(url);
  const auto ask = [&] { return client.fetch("/v1/status"); };
  for (const std::string& path : paths) {
    EXPECT_EQ(as_user(nobody_id, ask).status, 200) << path;
    ::chmod(path.c_str(), 0700);
    EXPECT_EQ(as_user(nobody_id, ask).status, 403) << path;
    ::chmod(path.c_str(), 0755);
  }
}

TEST_F(LocalUsers, ALinkCountsAsWhatItLeadsTo) {
  change("chmod", "a+rX");
  const std::string closed = directory / "closed";
  ::mkdir(closed.c_str(), 0700);
  std::filesystem::rename(database + "/log", closed + "/log");
  std::filesystem::create_symlink(closed + "/log", database + "/log");
  start();
  EXPECT_EQ(get_as(nobody_id).status, 403);
  ::chmod(closed.c_str(), 0711);
  EXPECT_EQ(get_as(nobody_id).status, 200);
}

TEST_F(LocalUsers, AnOpenDirectoryInTheDatabasesPlaceOpensNothing) {
  start();
  std::filesystem::rename(database, directory / "moved");
  std::filesystem::create_directory(database);
  write_file(database + "/identity", "open to all");
  change("chmod", "a+rX");
  EXPECT_EQ(get_as(nobody_id).status, 403);
}

TEST_F(LocalUsers, OneThatHasNoIdInTheServersNamespaceIsRefused) {
  if (run({"unshare", "--map-root-user", "true"}).exit_code != 0) {
    GTEST_SKIP() << "this machine allows no user namespaces";
  }
  change("chmod", "a+rX");
  start({}, {"unshare", "--map-root-user"});
  EXPECT_EQ(get_as(0).status, 200);
  EXPECT_TRUE(refused(get_as(unlisted_id), 403, "cannot tell which user"));
  stop();

  // Here the server's own id is the one that every stranger is shown with.
  start({}, {"unshare", "--map-user=65534", "--map-group=65534"});
  EXPECT_TRUE(refused(get_as(unlisted_id), 403, "cannot tell which user"));
}

/// Gives the file random rights, half of the time with entries for named users and groups.
void grant_at_random(const std::string& path, std::mt19937& random) {
  const auto some_id = [&] { return random() % 3 == 0 ? nobody_id : unlisted_id; };
  ::removexattr(path.c_str(), "system.posix_acl_access");
  ASSERT_EQ(::chown(path.c_str(), some_id(), some_id()), 0);
  ASSERT_EQ(::chmod(path.c_str(), static_cast<mode_t>(random() % 01000)), 0);
  if (random() % 2 == 0) return;

  struct {
    posix_acl_xattr_header header;
    std::array<posix_acl_xattr_entry, 6> entries;
  } acl{{htole32(POSIX_ACL_XATTR_VERSION)}, {}};
  const std::array<std::uint16_t, 6> tags{ACL_USER_OBJ, ACL_USER, ACL_GROUP_OBJ,
                                          ACL_GROUP,    ACL_MASK, ACL_OTHER};
  for (std::size_t at = 0; at < tags.size(); ++at) {
    // Under a mask of 0 Linux passes over the list, and so gives more than acl(5) says.
    const auto rights =
        static_cast<std::uint16_t>(tags[at] == ACL_MASK ? 1 + random() % 7 : random() % 8);
    acl.entries[at] = {htole16(tags[at]), htole16(rights), htole32(some_id())};
  }
  if (::setxattr(path.c_str(), "system.posix_acl_access", &acl, sizeof acl, 0) != 0) {
    ASSERT_EQ(errno, ENOTSUP);
  }
}

TEST_F(LocalUsers, RandomModesAndListsGiveWhatTheKernelGives) {
  const std::string path = directory / "file";
  write_file(path, "text");
  const serve::Account member{.user = nobody_id, .groups = std::vector<gid_t>{nobody_id}};
  std::mt19937 random(11);
  for (int round = 0; round < 200; ++round) {
    grant_at_random(path, random);
    const bool is_read =
        run({"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "cat", path})
            .exit_code == 0;
    ASSERT_EQ(serve::has_right(member, serve::Right::read, path), is_read) << round;
    // Not knowing the groups never gives more.
    ASSERT_LE(serve::has_right({.user = nobody_id}, serve::Right::read, path), is_read) << round;
  }
}

}  // namespace
}  // namespace wakedb::testing
