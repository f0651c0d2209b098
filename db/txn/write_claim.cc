#include "txn/write_claim.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace wakedb::detail {
namespace {

/// It is 0 until the thread first takes a claim. Unlike a thread's id, it is never used again.
thread_local std::uint64_t claimant_number = 0;
std::atomic<std::uint64_t> last_claimant_number = 0;
std::atomic<std::uint64_t> last_write_number = 0;
std::atomic<std::size_t> claim_count = 0;

/// ForkGuard::hold_forks() guards it.
std::vector<const WriteClaim*>& all_claims() {
  // Never destroyed: a database in static storage may still use it at exit.
  static auto* const claims = new std::vector<const WriteClaim*>;
  return *claims;
}

}  // namespace

WriteClaim::WriteClaim(Write write) : write_(std::move(write)) {
  write_.number = ++last_write_number;
  const auto held = ForkGuard::hold_forks();
  all_claims().push_back(this);
  ++claim_count;
}

WriteClaim::~WriteClaim() {
  const auto held = ForkGuard::hold_forks();
  std::erase(all_claims(), this);
  --claim_count;
}

void WriteClaim::take() {
  if (claimant_number == 0) claimant_number = ++last_claimant_number;
  thread_.store(claimant_number, std::memory_order_release);
}

std::optional<WriteClaim::Write> WriteClaim::of_this_thread(const Directory& directory) {
  if (claimant_number == 0 || claim_count == 0) return std::nullopt;
  const auto held = ForkGuard::hold_forks();
  for (const WriteClaim* claim : all_claims()) {
    const Engine& engine = *claim->write_.engine;
    if (claim->thread_ == claimant_number && !engine.fork_guard().forked() &&
        engine.directory().device_and_inode() == directory.device_and_inode()) {
      return claim->write_;
    }
  }
  return std::nullopt;
}

std::uint64_t WriteClaim::Proxy::principal() {
  const auto held = ForkGuard::hold_forks();
  const auto is_taken = [](const WriteClaim* claim) { return claim->thread_ == claimant_number; };
  return std::ranges::any_of(all_claims(), is_taken) ? claimant_number : 0;
}

WriteClaim::Proxy::Proxy(std::uint64_t principal)
    : own_number_(std::exchange(claimant_number, principal)) {}

WriteClaim::Proxy::~Proxy() { claimant_number = own_number_; }

}  // namespace wakedb::detail
