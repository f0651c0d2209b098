#include "history/diff.h"

#include <algorithm>
#include <map>

#include "history/record_finder.h"
#include "history/record_owner.h"
#include "txn/positions.h"

namespace wakedb::detail {
namespace {

/// What the rows of a Diff point into.
struct DiffOwner {
  std::shared_ptr<const Catalog> catalog;
  std::vector<std::shared_ptr<const Segment>> segments;
};

/// A row's first before image and last after image, by its table's ordinal and its key.
using NetChanges = std::map<std::pair<std::size_t, std::string>,
                            std::pair<std::optional<Row>, std::optional<Row>>>;

void add_changes(const format::Record& record, const std::shared_ptr<const Catalog>& catalog,
                 NetChanges& net) {
  if (record.changes() == nullptr) return;
  for (const format::Change* logged : *record.changes()) {
    const Change change = change_in(record, *logged, catalog);
    std::string key;
    encode_primary_key(change.row(), key);
    const auto row =
        net.try_emplace({change.table().ordinal, std::move(key)}, change.before(), std::nullopt);
    row.first->second.second = change.after();
  }
}

}  // namespace

Diff diff(Engine& engine, Revision from, Revision to) {
  const auto [earlier, later] = std::minmax(from, to);
  const State now = engine.published_state();
  check_reached(now.head, later);

  // The later schema can read every row of the earlier one.
  const auto owner = std::make_shared<DiffOwner>();
  const FoundRecord last = find_record(engine, now, later);
  owner->catalog = engine.catalogs().at(now.view, record_in(last.frame.record).schema_revision(),
                                        now.head.schema_revision);
  const std::shared_ptr<const Catalog> owning_catalog(owner, owner->catalog.get());
  NetChanges net;
  FrameReader frames(engine.segments(), find_record(engine, now, earlier).frame.end);
  try {
    for (Revision revision = earlier + 1; revision <= later;) {
      const Frame frame = frames.next(revision);
      if (frame.record.empty()) continue;
      if (owner->segments.empty() || owner->segments.back() != frames.segment()) {
        owner->segments.push_back(frames.segment());
      }
      add_changes(record_in(frame.record), owning_catalog, net);
      ++revision;
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::damaged) blame_trim(engine, earlier);
    throw;
  }

  std::vector<Change> changes;
  for (auto& [key, images] : net) {
    auto& [before, after] = images;
    if (before && after ? equal(*before, *after) : !before && !after) continue;
    if (from > to) std::swap(before, after);
    changes.emplace_back(owning_catalog, before, after);
  }
  return Diff(std::move(changes));
}

}  // namespace wakedb::detail
