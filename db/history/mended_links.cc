#include "history/mended_links.h"

#include <array>

#include "os/bytes.h"
#include "txn/row_entries.h"

namespace wakedb::detail {
namespace {

/// A revision, and the ordinal of one of its changes.
using StoredLink = std::array<std::uint64_t, 2>;

std::string link_key(const StoredLink& change) {
  return make_key(spaces::settings, std::string("link\0", 5).append(bytes_of(change)));
}

}  // namespace

std::vector<std::pair<std::string, std::string>> missing_links(const StoreView& view,
                                                               const format::Record& record,
                                                               const Catalog& catalog) {
  std::vector<std::pair<std::string, std::string>> links;
  std::string key;
  for (std::uint32_t ordinal = 0; ordinal < record.changes()->size(); ++ordinal) {
    const format::Change& change = *record.changes()->Get(ordinal);
    // A change with no link is an insert.
    if (change.previous_revision() != 0) continue;
    const StoredTable& table = catalog.table_in(change.table_id());
    const Row row{table.definition, view_of(change.after())};
    if (const auto tombstone = last_change_of(view, row_key(table, row, key))) {
      links.emplace_back(link_key({record.revision(), ordinal}),
                         bytes_of(StoredLink{tombstone->modified, tombstone->ordinal}));
    }
  }
  return links;
}

Link mended_link(const StoreView& view, Link insert) {
  const auto mended = view.find(link_key({insert.revision, insert.ordinal}));
  const auto [revision, ordinal] = from_bytes<StoredLink>(mended.value_or(Entry()).data);
  return {revision, static_cast<std::uint32_t>(ordinal)};
}

Link change_before(const StoreView& view, const format::Change& change, Link link) {
  return change.previous_revision() != 0 ? link_before(change) : mended_link(view, link);
}

Entry entry_before(const StoreView& view, const Entry& after, const format::Change& change) {
  const Link before = change_before(view, change, {after.modified, after.ordinal});
  return {view_of(change.before()), change.created(), before.revision, before.ordinal};
}

}  // namespace wakedb::detail
