#include "nats/relay.h"

#include <nats/nats.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <memory>
#include <thread>

#include "child.h"
#include "engines/unpacked_log.h"
#include "nats/message_source.h"
#include "require.h"
#include "trial.h"
#include "workloads/workload.h"

namespace wakedb::bench {
namespace {

[[noreturn]] void become_server(const std::string& directory) {
  ::execl(WAKEDB_NATS_SERVER, WAKEDB_NATS_SERVER, "--jetstream", "--addr", "127.0.0.1", "--port",
          "-1", "--store_dir", directory.c_str(), "--ports_file_dir", directory.c_str(), "--log",
          (directory + "/log").c_str(), nullptr);
  throw std::system_error(errno, std::generic_category(), "cannot run nats-server");
}

/// From the file in which a server tells the port that it was given: {"nats":["URL"]}.
std::string await_url(const std::string& directory) {
  for (int attempt = 0; attempt < 6000; ++attempt) {
    for (const auto& entry : std::filesystem::directory_iterator(directory)) {
      std::string text;
      if (entry.path().extension() == ".ports") std::ifstream(entry.path()) >> text;
      const std::size_t start = text.find("nats://");
      if (text.ends_with('}') && start != std::string::npos) {
        return text.substr(start, text.find('"', start) - start);
      }
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  throw std::runtime_error("nats-server did not start");
}

/// A server with an empty stream, and a database whose log has an insert for each row.
class RelayTrial {
 public:
  RelayTrial(const Run& run, const EngineKind& kind)
      : server_directory_(run.workspace().make_scratch()),
        server_([this](const Child::Send&) { become_server(server_directory_); }),
        address_{{await_url(server_directory_)}, "bench", "wakedb.bench"},
        connection_(address_),
        piece_bytes_(connection_.create_stream(1).message_bytes - nats::header_room_bytes),
        events_(run.settings().rows),
        database_(fill(run, kind)) {
    run.workspace().sync();
  }

  const nats::Address& address() const { return address_; }
  const Database& database() const { return database_; }
  std::size_t events() const { return events_; }

  nats::MessageSource messages() const {
    return {database_, address_.prefix, {.done = database_.read_log(0).position()}, piece_bytes_};
  }

  void check() const {
    require(connection_.stream_info().value().last == events_, "the stream lacks an event");
  }

 private:
  static Database fill(const Run& run, const EngineKind& kind) {
    const std::string directory = run.workspace().make_scratch();
    const std::unique_ptr<Engine> engine = kind.open_unpacked(directory, Commits::pipelined);
    const Model model(run.settings());
    for_each_batch(model.items(), logged_transaction_size,
                   [&](auto rows) { engine->insert(rows); });
    engine->settle();
    return Database::open(directory, without_packing());
  }

  std::string server_directory_;
  Child server_;
  nats::Address address_;
  nats::Connection connection_;
  std::size_t piece_bytes_;
  std::size_t events_;
  Database database_;
};

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

void require_ok(natsStatus status) { require(status == NATS_OK, natsStatus_GetText(status)); }

/// What the relay would send, with the same subjects and headers.
std::vector<Owned<natsMsg>> prepare_messages(const RelayTrial& trial) {
  std::vector<Owned<natsMsg>> messages;
  nats::MessageSource source = trial.messages();
  std::optional<nats::Mark> previous;
  while (const nats::Outgoing* next = source.next()) {
    const auto headers = nats::headers_for(next->mark, previous, messages.size());
    natsMsg* message = nullptr;
    require_ok(natsMsg_Create(&message, next->subject.c_str(), nullptr, next->data.data(),
                              static_cast<int>(next->data.size())));
    messages.emplace_back(message, natsMsg_Destroy);
    for (const nats::Header& header : headers) {
      require_ok(natsMsgHeader_Set(message, header.name, header.value.c_str()));
    }
    previous = next->mark;
  }
  return messages;
}

void publish_bare(const std::string& url, std::vector<Owned<natsMsg>>& messages) {
  natsConnection* connection = nullptr;
  require_ok(natsConnection_ConnectTo(&connection, url.c_str()));
  const Owned<natsConnection> owned_connection(connection, natsConnection_Destroy);
  jsOptions options;
  jsOptions_Init(&options);
  // More than the relay allows itself.
  options.PublishAsync.MaxPending = 4000;
  options.PublishAsync.StallWait = 60'000;
  jsCtx* jetstream = nullptr;
  require_ok(natsConnection_JetStream(&jetstream, connection, &options));
  const Owned<jsCtx> owned_context(jetstream, jsCtx_Destroy);
  for (Owned<natsMsg>& owned : messages) {
    // The library takes the message, unless it fails.
    natsMsg* message = owned.release();
    const natsStatus status = js_PublishMsgAsync(jetstream, &message, nullptr);
    owned.reset(message);
    require_ok(status);
  }
  jsPubOptions waiting;
  jsPubOptions_Init(&waiting);
  waiting.MaxWait = 60'000;
  require_ok(js_PublishAsyncComplete(jetstream, &waiting));
}

}  // namespace

void relay_workload(Run& run, const EngineKind& kind) {
  const RelayTrial trial(run, kind);
  run.time([&] {
    nats::relay(trial.database(), {.address = trial.address(),
                                   .name = "bench",
                                   .to = trial.database().revision(),
                                   .supervision = {.timeout = std::chrono::seconds(30)}});
    return trial.events();
  });
  trial.check();
}

void relay_limit(Run& run) {
  const RelayTrial trial(run, wakedb_engine());
  std::vector<Owned<natsMsg>> messages = prepare_messages(trial);
  run.time([&] {
    publish_bare(trial.address().urls.front(), messages);
    return messages.size();
  });
  trial.check();
}

}  // namespace wakedb::bench
