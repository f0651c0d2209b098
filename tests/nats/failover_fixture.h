#pragma once

#include <string>
#include <utility>

#include "nats/nats_fixture.h"
#include "nats/record_sender.h"

namespace wakedb::testing {

class Failover : public NatsTest {
 protected:
  /// The replica has two revisions, and the stream a third.
  Failover() {
    add_tasks(2);
    relay_all({"--replicate"});
    follow_all();
    add_tasks(1);
    relay_all({"--replicate"});
  }

  void promote_replica(const Words& more = {}) const {
    const Finished result = run(promote(more));
    EXPECT_EQ(result.exit_code, 0) << result.err;
  }
  void swap_roles() { std::swap(database, replica); }
  Finished try_write() { return attempt({"apply", "-"}, transaction(put_task(++tasks))); }

  /// A follower that starts from nothing finds one history, and the events are those of it.
  void expect_one_history() {
    relay_all({"--replicate"});
    const std::string other = std::exchange(replica, directory / "witness");
    follow_all();
    EXPECT_EQ(digest_of(replica), digest_of(database));
    EXPECT_EQ(published_events(), events_after(0));
    replica = other;
  }

  /// Commits revision 4, whose record needs several messages.
  void add_large_record() {
    output({"apply", "-"},
           transaction(put_task(100, R"(,"token":")" + std::string(1'200'000, 'x') + "\"")));
  }

  /// As a relay does that is killed just afterwards.
  void send_one_message_of_records() const {
    const Database source = Database::open(database, {.read_only = true});
    const nats::Connection connection(records());
    std::optional<nats::RecordState> state = nats::read_record_state(source.snapshot(), "S");
    nats::RecordSender sender(source, connection, connection.stream_info().value(), state);
    EXPECT_TRUE(sender.send_more(source.revision(), 3));
  }

  bool has_just_been_claimed() const {
    return messages_in(records()).back().subject().ends_with(".claim");
  }

  void promote_trimmed_replica() {
    EXPECT_EQ(run(wakedb_with({"trim", replica, "--through", "now"})).exit_code, 0);
    promote_replica();
    swap_roles();
  }

  std::string saved = directory / "saved";
};

}  // namespace wakedb::testing
