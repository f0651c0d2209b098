#include "migrate/sorted_edits.h"

namespace wakedb::detail {

// No key begins with another, so what follows a key orders only the edits of that key.
void SortedEdits::add(const IndexEdit& edit) {
  record_ = edit.key;
  append_sortable(record_,
                  count_++ << 2U | (edit.erases ? 2U : 0) | (edit.must_be_unique ? 1U : 0));
  sorted_.add(record_);
}

void SortedEdits::for_each(std::size_t most,
                           const std::function<void(const std::vector<IndexEdit>&)>& visit) {
  constexpr std::size_t most_bytes = std::size_t{2} << 20;
  std::vector<IndexEdit> batch;
  std::size_t bytes = 0;
  sorted_.for_each([&](std::string_view record) {
    const std::uint64_t flags = take_last_number(record);
    batch.push_back({std::string(record), (flags & 2U) != 0, (flags & 1U) != 0});
    bytes += record.size();
    if (batch.size() < most && bytes < most_bytes) return;
    visit(batch);
    batch.clear();
    bytes = 0;
  });
  if (!batch.empty()) visit(batch);
}

}  // namespace wakedb::detail
