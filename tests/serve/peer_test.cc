#include "serve/peer.h"

#include <gtest/gtest.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <memory>
#include <ostream>

#include "program/descriptor.h"
#include "serve/listener.h"
#include "support/process.h"

namespace wakedb::testing {
namespace {

struct Ends {
  const char* server;
  /// The server's address, as the client names it.
  const char* dialled;
};

void PrintTo(const Ends& ends, std::ostream* out) { *out << ends.dialled << " to " << ends.server; }

/// Both ends of a connection over loopback.
class Peer : public ::testing::TestWithParam<Ends> {
 protected:
  void SetUp() override {
    serve::Address address{.host = GetParam().server};
    try {
      listener.reset(serve::listen_at(address));
    } catch (const std::exception& error) {
      if (address.host == "127.0.0.1") throw;
      GTEST_SKIP() << "this machine lacks IPv6: " << error.what();
    }
    addrinfo hints{};
    hints.ai_flags = AI_NUMERICHOST;
    addrinfo* found = nullptr;
    ASSERT_EQ(
        ::getaddrinfo(GetParam().dialled, std::to_string(address.port).c_str(), &hints, &found), 0);
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, ::freeaddrinfo);
    client.reset(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (!client) GTEST_SKIP() << "this machine lacks IPv6";
    // As root, the two ends get different users, so that mistaking one for the other shows.
    ASSERT_EQ(::fchown(client.get(), user, static_cast<gid_t>(-1)), 0);
    ASSERT_EQ(::connect(client.get(), found->ai_addr, found->ai_addrlen), 0);
    await(listener, POLLIN);
    accepted.reset(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    ASSERT_TRUE(accepted);
  }

  static void await(const program::Descriptor& socket, short event) {
    pollfd watched{socket.get(), event, 0};
    ASSERT_EQ(::poll(&watched, 1, static_cast<int>(Process::patience.count())), 1);
  }

  const uid_t user = ::geteuid() == 0 ? 4321 : ::geteuid();
  program::Descriptor listener;
  program::Descriptor client;
  program::Descriptor accepted;
};

TEST_P(Peer, IsTheUserOfTheOtherEnd) { EXPECT_EQ(serve::peer_user(accepted.get()), user); }

TEST_P(Peer, IsStillKnownWhileItOnlyReads) {
  ::shutdown(client.get(), SHUT_WR);
  await(accepted, POLLRDHUP);
  EXPECT_EQ(serve::peer_user(accepted.get()), user);
}

TEST_P(Peer, IsNobodyOnceItHasClosed) {
  client.reset();
  EXPECT_EQ(serve::peer_user(accepted.get()), std::nullopt);
  // An answer acknowledges the close, after which the kernel keeps only a stub that shows root.
  await(accepted, POLLRDHUP);
  ::shutdown(accepted.get(), SHUT_WR);
  EXPECT_EQ(serve::peer_user(accepted.get()), std::nullopt);
}

TEST_P(Peer, IsNobodyOnceItHasReset) {
  const linger reset{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(client.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  client.reset();
  EXPECT_EQ(serve::peer_user(accepted.get()), std::nullopt);
}

INSTANTIATE_TEST_SUITE_P(Loopback, Peer,
                         ::testing::Values(Ends{"127.0.0.1", "127.0.0.1"}, Ends{"::1", "::1"},
                                           Ends{"127.0.0.1", "::ffff:127.0.0.1"},
                                           Ends{"::ffff:127.0.0.1", "127.0.0.1"}));

}  // namespace
}  // namespace wakedb::testing
