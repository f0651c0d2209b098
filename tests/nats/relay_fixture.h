#pragma once

#include <fmt/format.h>

#include <chrono>
#include <string>

#include "nats/nats_fixture.h"
#include "nats/pipeline.h"

namespace wakedb::testing {

class Relay : public NatsTest {
 protected:
  /// A relay's first steps, taken by hand. Nothing of them is stored in the database.
  struct ByHand {
    ByHand(const std::string& path, const nats::Address& address, std::size_t piece_bytes,
           Revision after = 0)
        : database(Database::open(path, {.read_only = true})),
          connection(address),
          progress{.done = database.read_log(after).position()},
          source(database, address.prefix, progress, piece_bytes) {}

    void send(int count) {
      for (int i = 0; i < count; ++i) {
        const nats::Outgoing* message = source.next();
        pipeline.send(*message, source.passed());
      }
    }
    void settle() {
      while (!pipeline.empty()) pipeline.take_acknowledgement(std::chrono::milliseconds(100));
    }

    Database database;
    nats::Connection connection;
    nats::RelayState progress;
    nats::MessageSource source;
    nats::Pipeline pipeline{connection, progress};
  };

  void add_large_task(std::size_t bytes) {
    const std::string slug = R"(,"tags":[")" + std::string(1000, 'x');
    std::string more = slug;
    for (int tag = 0; more.size() < bytes; ++tag) more += fmt::format(R"(","{:01000})", tag);
    output({"apply", "-"}, transaction(put_task(++tasks, more + "\"]")));
  }

  Words ids() const {
    Words all;
    for (const nats::Message& message : messages()) all.emplace_back(message.header("Wakedb-Id"));
    return all;
  }
};

}  // namespace wakedb::testing
