#include "history/backward_log.h"

#include <algorithm>

#include "history/log_tail.h"

namespace wakedb::detail {

std::optional<Transaction> BackwardLog::next() {
  engine_->check_open();
  while (held_.empty() && to_ > after_) read_stretch();
  if (held_.empty()) return std::nullopt;
  Transaction newest = std::move(held_.back());
  held_.pop_back();
  return newest;
}

void BackwardLog::read_stretch() {
  constexpr std::size_t most_held_bytes = std::size_t{16} << 20;
  constexpr Revision longest_stretch = 16384;
  Revision start = to_ - std::min(stretch_, to_ - after_);
  LogTail log(engine_, start, std::nullopt);
  std::deque<Transaction> read;
  std::size_t bytes = 0;
  bool is_cut = false;
  while (log.position().revision < to_) {
    bytes += read.emplace_back(log.next(Wait::none()).value()).record().size();
    for (; bytes > most_held_bytes && read.size() > 1; read.pop_front()) {
      bytes -= read.front().record().size();
      is_cut = true;
    }
  }
  // A stand-in for expired transactions may reach much further back.
  const Transaction& oldest = read.front();
  start = oldest.revision() - std::max<Revision>(oldest.expired_transactions(), 1);
  to_ = std::max(start, after_);
  stretch_ = is_cut ? read.size() : std::min(2 * stretch_, longest_stretch);
  held_ = std::move(read);
}

}  // namespace wakedb::detail
