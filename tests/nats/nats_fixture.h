#pragma once

#include <wakedb/database.h>

#include <string>
#include <string_view>
#include <vector>

#include "cli/cli_fixture.h"
#include "nats/connection.h"
#include "nats/record_stream.h"
#include "nats/server.h"

namespace wakedb::testing {

/// A database, and the programs that carry it through the stream "S" of the servers at `urls`.
class StreamTest : public CliTest {
 protected:
  Words relay(const Words& more = {}) const;
  Words follow(const Words& more = {}) const;
  Words promote(const Words& more = {}) const;
  Words rejoin(const std::string& saved) const;
  /// These run to the database's present revision.
  Finished try_relay(Words more = {}) const;
  Finished try_follow() const;
  void relay_all(const Words& more = {}) const;
  void follow_all() const;

  /// Commits each task with a secret, in a transaction of its own.
  void add_tasks(int count);
  /// Commits a transaction that makes no event.
  void add_project();
  Revision revision() const;
  static Revision revision_of(const std::string& path);
  static std::string digest_of(const std::string& path, Revision after = 0);
  /// Waits for the running relay to store that it has published everything.
  void await_relay() const;
  void await_replica() const;

  nats::Address address() const { return {urls, "S", "wakedb.S"}; }
  nats::Address records() const { return nats::records_address(address()); }
  /// Sends a message, and returns the answer.
  std::string request(const std::string& subject, std::string_view data = {}) const;
  /// Makes a call of JetStream's API on the stream, which must succeed.
  void manage(const std::string& call, std::string_view data = {}) const;
  void manage_records(const std::string& call, std::string_view data = {}) const;
  /// Creates the stream, with these further members of its configuration.
  void create_stream(const std::string& members) const;
  void create_record_stream(const std::string& members) const;
  std::vector<nats::Message> messages() const { return messages_in(address()); }
  static std::vector<nats::Message> messages_in(const nats::Address& address);

  /// The events in the stream, with pieces joined.
  Words published_events() const;
  Words events_after(Revision after) const;

  Words urls;
  std::string replica = directory / "replica";
  int tasks = 0;

 private:
  Words with_stream(Words words, const Words& more) const;
};

/// The same, with one server that is running.
class NatsTest : public StreamTest {
 protected:
  NatsTest();

  NatsServer server;
};

}  // namespace wakedb::testing
