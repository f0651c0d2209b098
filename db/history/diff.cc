#include "history/diff.h"

#include <algorithm>
#include <map>

#include "history/log_walk.h"
#include "history/record_finder.h"
#include "history/record_owner.h"
#include "txn/positions.h"

namespace wakedb::detail {
namespace {

/// One end of a row's net change.
class Image {
 public:
  void set(const std::optional<Row>& row, bool is_from_pack) {
    row_ = row;
    // A frame from a pack is built in memory, with far more in it than the few images that count.
    if (!row || !is_from_pack) return;
    copy_.resize(padded(row->bytes.size()) / 8);
    auto* bytes = reinterpret_cast<char*>(copy_.data());
    row_->bytes = {bytes, row->bytes.copy(bytes, row->bytes.size())};
  }
  const std::optional<Row>& row() const { return row_; }

 private:
  std::optional<Row> row_;
  std::vector<std::uint64_t> copy_;
};

struct NetChange {
  Image before;
  Image after;
  bool before_is_erased = false;
};

/// What the rows of a Diff point into.
struct DiffOwner {
  std::shared_ptr<const Catalog> catalog;
  std::vector<std::shared_ptr<const Segment>> segments;
  /// By the table's ordinal and the row's key.
  std::map<std::pair<std::size_t, std::string>, NetChange> net;
};

void add_changes(const Frame& frame, DiffOwner& owner) {
  const format::Record& record = record_in(frame.record);
  for_each_change_in(record, [&](const format::Change& logged, Link) {
    if (!has_image(logged) || owner.catalog->table_in(logged.table_id()).dropped_at != 0) return;
    const Change change = change_in(record, logged, owner.catalog);
    std::string key;
    encode_primary_key(change.row(), key);
    const auto [row, is_first] = owner.net.try_emplace({change.table().ordinal, std::move(key)});
    if (is_first) row->second.before.set(change.before(), frame.storage != nullptr);
    row->second.before_is_erased |= change.past_erased();
    row->second.after.set(change.after(), frame.storage != nullptr);
  });
}

}  // namespace

Diff diff(Engine& engine, Revision from, Revision to) {
  const auto [earlier, later] = std::minmax(from, to);
  const State now = engine.readable_state();
  check_reached(now.head, later);

  // The later schema can read every row of the earlier one.
  const auto owner = std::make_shared<DiffOwner>();
  const FoundRecord last = find_record(engine, now, later, no_change);
  owner->catalog = engine.catalogs().at(now.view, record_in(last.frame().record).schema_revision(),
                                        now.head.schema_revision);
  walk_log(engine, now, earlier, later, [&](const Frame& frame, const auto& segment) {
    if (!frame.storage && (owner->segments.empty() || owner->segments.back() != segment)) {
      owner->segments.push_back(segment);
    }
    add_changes(frame, *owner);
    return true;
  });

  // More may have expired while the log was read.
  const Horizon horizon(engine.readable_state());
  std::vector<std::string> expired_tables;
  std::vector<bool> is_expired;
  for (const StoredTable& table : owner->catalog->tables()) {
    is_expired.push_back(earlier < std::min(later, horizon.expired_through(table.space)));
    if (is_expired.back()) expired_tables.push_back(table.definition->name);
  }

  const std::shared_ptr<const Catalog> owning_catalog(owner, owner->catalog.get());
  std::vector<Change> changes;
  for (const auto& [key, net] : owner->net) {
    if (is_expired[key.first] || net.before_is_erased) continue;
    const std::optional<Row>& before = (from > to ? net.after : net.before).row();
    const std::optional<Row>& after = (from > to ? net.before : net.after).row();
    if (before && after ? equal(*before, *after) : !before && !after) continue;
    changes.emplace_back(owning_catalog, before, after);
  }
  return Diff(std::move(changes), std::move(expired_tables));
}

}  // namespace wakedb::detail
