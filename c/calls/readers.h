#pragma once

#include <wakedb/detail/open_write.h>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "handles/connection.h"
#include "handles/handle.h"

namespace wakedb::c {

/// A wakedb_reader.
class ReaderHandle : public Handle {
 public:
  static constexpr std::string_view argument = "reader";

  /// The use of a Reader for one call.
  struct Access {
    const Reader& reader() const { return own ? *own : *lent; }

    std::unique_lock<std::mutex> lock = {};
    const Reader* lent = nullptr;
    std::optional<Snapshot> own = {};
  };
  virtual Access access() = 0;

  /// A Reader and its scans are for one thread at a time, so its cursors lock this too.
  std::mutex& mutex() { return mutex_; }
  /// Throws WAKEDB_CLOSED if its cursors have ended with it. It needs the mutex.
  virtual void check_cursors_may_read() const {}

 protected:
  using Handle::Handle;

 private:
  std::mutex mutex_;
};

class DatabaseHandle final : public ReaderHandle {
 public:
  static constexpr std::string_view argument = "db";
  explicit DatabaseHandle(std::shared_ptr<Connection> connection)
      : ReaderHandle(std::move(connection), "database") {}

  Access access() override { return {.own = database().snapshot()}; }
  /// The other handles keep the database open.
  void release() noexcept override { forget(); }
  void interrupt() override;
  void sync(const Deadline& deadline);

 private:
  void shut() override;
  bool shuts_slowly() const override { return true; }

  Errand syncing_;
};

class TxnHandle final : public ReaderHandle {
 public:
  static constexpr std::string_view argument = "txn";
  TxnHandle(std::shared_ptr<Connection> connection, const TxnInfo& info);

  Access access() override;
  void check_cursors_may_read() const override;
  bool holds_writer() const override { return true; }
  void interrupt() override;

  template <typename Body>
  auto write(const Body& body) {
    const Access held = access();
    return body(write_->txn());
  }

  using Committer = std::function<Commit(detail::OpenWrite&)>;
  /// The body of each call that commits. It ends the handle, and then commits with what `prepare`
  /// returns; or else it waits on for a commit that was left unfinished.
  static wakedb_code commit(wakedb_txn* txn, std::int64_t timeout_us, const wakedb_stop* stop,
                            wakedb_committed* committed, wakedb_error** error,
                            const std::function<Committer(const TxnHandle&)>& prepare);

 private:
  void shut() override;
  void claim();
  std::unique_ptr<detail::OpenWrite> take();

  std::unique_ptr<detail::OpenWrite> write_;
  Errand committing_;
  Commit commit_;
};

}  // namespace wakedb::c
