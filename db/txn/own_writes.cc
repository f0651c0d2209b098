#include <wakedb/detail/own_writes.h>

#include "log/record.h"
#include "os/hash.h"

namespace wakedb::detail {
namespace {

thread_local OwnWrites* own_writes_of_this_thread = nullptr;

}  // namespace

OwnWrites::Scope::Scope(OwnWrites* writes)
    : outer_(std::exchange(own_writes_of_this_thread, writes)) {}

OwnWrites::Scope::~Scope() { own_writes_of_this_thread = outer_; }

std::shared_ptr<OwnWrites> OwnWrites::of_this_thread() {
  OwnWrites* const writes = own_writes_of_this_thread;
  return writes != nullptr ? writes->shared_from_this() : nullptr;
}

void OwnWrites::notice(DeviceAndInode database, std::string_view record) {
  OwnWrites* const writes = own_writes_of_this_thread;
  if (writes == nullptr || database != writes->database_ ||
      view_of(record_in(record).actor()) != writes->actor_) {
    return;
  }
  const std::uint64_t chain = hash(record);
  const std::lock_guard guard(writes->mutex_);
  writes->chains_[record_in(record).revision()] = chain;
}

bool OwnWrites::contains(Position transaction) {
  const std::lock_guard guard(mutex_);
  const auto found = chains_.find(transaction.revision);
  return found != chains_.end() && found->second == transaction.chain;
}

void OwnWrites::forget_through(Revision revision) {
  const std::lock_guard guard(mutex_);
  chains_.erase(chains_.begin(), chains_.upper_bound(revision));
}

}  // namespace wakedb::detail
