#include "reconcile/holds.h"

namespace wakedb::detail {
namespace {

template <typename Counts, typename Value>
void recount(Counts& counts, const std::optional<Value>& from, const std::optional<Value>& to) {
  if (from == to) return;
  // New values are mostly the highest.
  if (to) ++counts.try_emplace(counts.end(), *to)->second;
  if (!from) return;
  const auto count = counts.find(*from);
  if (--count->second == 0) counts.erase(count);
}

}  // namespace

Hold Hold::with(const Hold& other) const {
  Hold both = *this;
  if (other.since && (!since || *other.since < *since)) both.since = other.since;
  if (other.resume && (!resume || other.resume->revision < resume->revision)) {
    both.resume = other.resume;
  }
  both.snapshot = snapshot || other.snapshot;
  return both;
}

void Holds::change(Hold& held, const Hold& wanted) {
  recount(since_, held.since, wanted.since);
  recount(resume_, held.resume, wanted.resume);
  if (held.snapshot) --snapshot_;
  if (wanted.snapshot) ++snapshot_;
  held = wanted;
}

bool Holds::reconciled_through(Revision revision) const {
  return read_.revision >= revision && (since_.empty() || since_.begin()->first > revision);
}

Bookmark Holds::bookmark() const {
  return {resume_.empty() ? read_ : resume_.begin()->first, snapshot_ > 0};
}

}  // namespace wakedb::detail
