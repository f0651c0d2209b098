#pragma once

#include <wakedb/database.h>

#include <memory>

namespace wakedb::detail {

/// Database::write() in steps, for languages that cannot lend it a function. It may pass from
/// thread to thread, though only one at a time may use it. Destroying it writes nothing.
class OpenWrite {
 public:
  /// Waits to become the only writer.
  OpenWrite(const Database& database, const TxnInfo& info);
  ~OpenWrite();
  OpenWrite(const OpenWrite&) = delete;
  OpenWrite& operator=(const OpenWrite&) = delete;

  /// Makes this thread, and no other, count as being in the write. At first none does.
  void claim();
  void disclaim();

  WriteTxn& txn() const;
  /// Whether a commit would wait for nothing, as most buffered ones do.
  bool commits_at_once() const;
  /// Either of these is the last call, even if it throws.
  Commit commit();
  void abort();

 private:
  struct Held;
  std::unique_ptr<Held> held_;
};

}  // namespace wakedb::detail
