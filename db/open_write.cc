#include <wakedb/detail/open_write.h>

#include <utility>

#include "handle.h"
#include "txn/commit.h"
#include "txn/write_claim.h"

namespace wakedb::detail {

struct OpenWrite::Held {
  explicit Held(std::shared_ptr<Engine> shared)
      : engine(std::move(shared)), writer(*engine), claim({engine, writer.state().head.end}) {
    writer.leave_thread();
  }

  const std::shared_ptr<Engine> engine;
  Engine::Writer writer;
  WriteClaim claim;
  std::shared_ptr<WriteSet> writes;
  std::unique_ptr<WriteTxn> txn;
};

OpenWrite::OpenWrite(const Database& database, const TxnInfo& info) {
  const std::shared_ptr<Engine>& engine = Handle::shared_engine_of(database);
  engine->check_may_write();
  engine->folds().pace_writer();
  held_ = std::make_unique<Held>(engine);
  try {
    held_->writes =
        std::make_shared<WriteSet>(held_->writer.state(), info, engine->allows_any_type());
    held_->txn = held_->writes->new_txn();
  } catch (...) {
    abort();
    throw;
  }
}

OpenWrite::~OpenWrite() = default;

void OpenWrite::claim() { held_->claim.take(); }

void OpenWrite::disclaim() { held_->claim.give_up(); }

WriteTxn& OpenWrite::txn() const { return *held_->txn; }

bool OpenWrite::commits_at_once() const {
  // The frame also holds the transaction's description, and the positions of consumers.
  constexpr std::uint64_t other_bytes = std::uint64_t{64} << 10;
  return held_->writer.needs_no_sync(held_->writes->log_bytes() + other_bytes);
}

Commit OpenWrite::commit() {
  const std::shared_ptr<Engine> engine = held_->engine;
  const Head& head = held_->writer.state().head;
  LoggedCommit logged{{.revision = head.revision}, head.end};
  {
    const std::unique_ptr<Held> held = std::move(held_);
    log_writes(*engine, held->writer, *held->writes, logged);
  }
  engine->settle(logged.end);
  return logged.commit;
}

void OpenWrite::abort() {
  const std::shared_ptr<Engine> engine = held_->engine;
  const Place seen = held_->writer.state().head.end;
  held_.reset();
  // The reason for aborting may rest on commits that a crash could still take back.
  engine->settle(seen);
}

}  // namespace wakedb::detail
