#include "txn/live_tables.h"

#include <utility>

namespace wakedb::detail {

void switch_tables(const Directory& directory, const std::string& path) {
  const Location& location = directory.location();
  Control& control = directory.control();
  control.incoming_tables = location.files.status(path).value().inode;
  // From here on, handles come to the gate before they use the tables. If the file is not replaced
  // after all, they only open the same one again.
  ++control.tables_generation;
  location.files.replace(path, location / names::tables);
  directory.finish_tables_switch();
}

LiveTables::LiveTables(Directory& directory, const Options& options)
    : directory_(directory),
      options_(options),
      gate_(directory.locks(), Lock::gate, "another process that is opening the tables") {
  open(directory.take_freeze());
  // The control file is about to be made anew.
  if (directory.alone()) generation_ = 0;
}

std::shared_ptr<const Checkpoint> LiveTables::current() {
  if (auto checkpoint = held()) return checkpoint;
  const auto gate = gate_.acquire(directory_.lock_wait());
  if (auto checkpoint = held()) return checkpoint;
  return open(nullptr);
}

void LiveTables::release_replaced() {
  // Closing a file may take a while, so it happens outside the lock.
  std::shared_ptr<const Checkpoint> replaced;
  const std::lock_guard guard(mutex_);
  if (generation_ != directory_.control().tables_generation) replaced.swap(checkpoint_);
}

void LiveTables::close() {
  std::shared_ptr<const Checkpoint> last;
  {
    const std::lock_guard guard(mutex_);
    closed_ = true;
    last.swap(checkpoint_);
  }
  gate_.wait_for_own_threads();
}

std::shared_ptr<const Checkpoint> LiveTables::held() {
  const std::lock_guard guard(mutex_);
  if (closed_) throw Error(ErrorCode::misuse, "the database was closed");
  return generation_ == directory_.control().tables_generation ? checkpoint_ : nullptr;
}

std::shared_ptr<const Checkpoint> LiveTables::open(std::shared_ptr<LockFile> freeze) {
  directory_.finish_tables_switch();
  // Its address space may be needed for the new one.
  release_replaced();
  const Location& location = directory_.location();
  auto opened = std::make_shared<const Checkpoint>(location, location / names::tables, options_,
                                                   std::move(freeze));
  const std::lock_guard guard(mutex_);
  generation_ = directory_.control().tables_generation;
  if (!closed_) checkpoint_ = opened;
  return opened;
}

}  // namespace wakedb::detail
