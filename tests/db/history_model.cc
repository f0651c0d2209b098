#include "db/history_model.h"

#include <gtest/gtest.h>
#include <wakedb/json.h>

#include <algorithm>
#include <set>

#include "support/errors.h"

namespace wakedb::testing {
namespace {

std::string image_of(const std::optional<Row>& row) { return row ? to_json(*row) : ""; }

std::string change_outline(const HistoryModel::RowName& row, const std::string& before,
                           const std::string& after) {
  return row.first + "/" + row.second + ": " + before + " -> " + after;
}

HistoryModel::RowName name_of_row(const Row& row) { return {row.table->name, key_text(row)}; }

std::string change_outline(const Change& change) {
  return change_outline(name_of_row(change.row()), image_of(change.before()),
                        image_of(change.after()));
}

}  // namespace

HistoryModel::HistoryModel(const Database& db) {
  const Snapshot now = db.snapshot();
  log_.push_back({now.time(), now.position().chain, {}, {}, {}});
}

void HistoryModel::add(const Database& db, const std::string& actor,
                       const std::vector<Write>& writes) {
  const Transaction logged = db.read_log(revision()).next(Wait::none()).value();
  Committed committed{
      db.clock().now(), logged.position().chain, actor, {}, std::string(logged.record())};
  for (const Write& write : writes) {
    const bool short_lived = logged.schema().table(write.row.first).history.has_value();
    committed.changes.push_back(
        {write.row, row_at(write.row, revision()), write.after, short_lived});
  }
  log_.push_back(std::move(committed));
  for (std::size_t at = 0; at < writes.size(); ++at) {
    links_[writes[at].row].push_back({revision(), at});
  }
  EXPECT_EQ(db.revision(), revision());
}

std::vector<std::string> HistoryModel::erase_pasts(const std::vector<RowName>& rows) {
  std::vector<std::string> images;
  for (const RowName& row : rows) {
    const std::vector<Link>& links = links_[row];
    for (const Link& link : links) {
      Logged& change = log_[link.revision].changes[link.ordinal];
      const bool is_present = &link == &links.back() && !change.after.empty();
      if (!change.before.empty()) images.push_back(change.before);
      change.erased = !is_present;
      change.past_erased = change.past_erased || !change.before.empty();
      change.before.clear();
      log_[link.revision].record.clear();
    }
  }
  return images;
}

bool HistoryModel::has_past(const RowName& row, Revision floor) const {
  const auto found = links_.find(row);
  return found != links_.end() && std::ranges::any_of(found->second, [&](const Link& link) {
           const Logged& change = change_at(link);
           return link.revision > floor && !change.erased && !change.before.empty();
         });
}

std::string HistoryModel::row_at(const RowName& row, Revision revision) const {
  const auto found = links_.find(row);
  if (found == links_.end()) return "";
  const auto later = std::ranges::upper_bound(found->second, revision, {}, &Link::revision);
  if (later == found->second.begin()) return "";
  const Logged& change = change_at(*std::prev(later));
  return change.erased ? "" : change.after;
}

HistoryModel::Rows HistoryModel::rows_at(Revision revision) const {
  Rows rows;
  for (const auto& [row, links] : links_) {
    if (std::string image = row_at(row, revision); !image.empty()) rows[row] = std::move(image);
  }
  return rows;
}

Revision HistoryModel::revision_at(Time time) const {
  const auto later = std::ranges::upper_bound(log_, time, {}, &Committed::time);
  return std::max<Revision>(static_cast<Revision>(later - log_.begin()), 1) - 1;
}

bool HistoryModel::has_short_lived(Revision after, Revision through) const {
  for (Revision revision = after + 1; revision <= through; ++revision) {
    if (std::ranges::any_of(log_[revision].changes, &Logged::short_lived)) return true;
  }
  return false;
}

bool HistoryModel::has_expired(const Logged& change, Revision revision, const Reader& now) {
  return change.short_lived && revision <= now.floor(change.row.first);
}

std::vector<std::string> HistoryModel::images_gone(const Reader& now) const {
  std::vector<std::string> images;
  for (const auto& [row, links] : links_) {
    // An image is in the change that made it, and in the one that replaced it.
    const auto is_gone = [&](const Link& link) {
      return link.revision <= now.floor() || has_expired(change_at(link), link.revision, now);
    };
    for (std::size_t at = 1; at < links.size(); ++at) {
      const std::string& image = change_at(links[at - 1]).after;
      if (!image.empty() && is_gone(links[at - 1]) && is_gone(links[at])) images.push_back(image);
    }
  }
  return images;
}

void HistoryModel::compare_state(const Reader& reader) const {
  const Revision revision = reader.revision();
  SCOPED_TRACE("the state at revision " + std::to_string(revision));
  Rows wanted = rows_at(revision);
  Rows found;
  const Schema schema = reader.schema();
  for (const TableDef& table : schema.tables()) {
    if (revision < reader.floor(table.name)) {
      EXPECT_TRUE(throws(ErrorCode::trimmed, {}, [&] { reader.scan(table.name).count(); }));
      EXPECT_TRUE(throws(ErrorCode::trimmed, {}, [&] { reader.get(table.name, {"any"}); }));
      std::erase_if(wanted, [&](const auto& row) { return row.first.first == table.name; });
      continue;
    }
    for (const Row& row : reader.scan(table.name)) found[name_of_row(row)] = to_json(row);
    for (const IndexDef& index : table.indexes) {
      EXPECT_EQ(reader.scan_index(table.name, index.name).count(), reader.scan(table.name).count());
    }
  }
  EXPECT_EQ(found, wanted);
  for (const auto& [row, links] : links_) {
    if (revision < reader.floor(row.first)) continue;
    EXPECT_EQ(image_of(reader.get(row.first, {row.second})), row_at(row, revision));
  }
}

void HistoryModel::compare_history(const Database& db, const RowName& row) const {
  const Revision floor = db.snapshot().floor(row.first);
  std::vector<std::pair<Revision, std::string>> wanted;
  if (const auto links = links_.find(row); links != links_.end()) {
    for (const Link& link : links->second) {
      const Logged& change = change_at(link);
      if (link.revision <= floor || change.erased) continue;
      wanted.emplace_back(link.revision, change_outline(row, change.before, change.after));
    }
  }
  std::vector<std::pair<Revision, std::string>> found;
  for (const RowVersion& version : db.history(row.first, {row.second})) {
    found.emplace_back(version.transaction.revision(), change_outline(version.change()));
  }
  EXPECT_EQ(found, wanted) << "the history above revision " << floor;
}

void HistoryModel::compare_diff(const Database& db, Revision from, Revision to) const {
  const Snapshot now = db.snapshot();
  const Diff diff = db.diff(from, to);
  std::map<RowName, std::string> found;
  for (const Change& change : diff) found[name_of_row(change.row())] = change_outline(change);

  const Revision earlier = std::min(from, to);
  const std::set<std::string> left_out(diff.expired_tables().begin(), diff.expired_tables().end());
  std::map<RowName, std::string> wanted;
  for (const auto& [row, links] : links_) {
    if (left_out.contains(row.first)) {
      EXPECT_LT(earlier, now.floor(row.first));
      continue;
    }
    const std::string before = row_at(row, from);
    const std::string after = row_at(row, to);
    if (before == after) continue;
    // A row may be left out if all that came before its next change is erased.
    const auto next = std::ranges::upper_bound(links, earlier, {}, &Link::revision);
    const bool is_unknown =
        change_at(*next).erased || (next != links.begin() && change_at(*std::prev(next)).erased);
    if (!is_unknown || found.contains(row)) wanted[row] = change_outline(row, before, after);
  }
  EXPECT_EQ(found, wanted) << "the diff from " << from << " to " << to;
}

void HistoryModel::compare_log(const Database& db, LogReader& log, int count) const {
  const Snapshot now = db.snapshot();
  for (; count > 0 && log.position().revision < revision(); --count) {
    const Revision last = log.position().revision;
    const Transaction found = log.next(Wait::none()).value();
    SCOPED_TRACE("the transaction after revision " + std::to_string(last));
    ASSERT_GT(found.revision(), last);
    ASSERT_LE(found.revision() - last, std::max<std::uint64_t>(found.expired_transactions(), 1));
    ASSERT_EQ(found.position(), position_of(found.revision()));
    EXPECT_EQ(found.time(), log_[found.revision()].time);
    if (found.expired_transactions() == 0) {
      compare_transaction(found, now);
      continue;
    }
    EXPECT_TRUE(found.changes().empty() && found.has_expired_changes());
    for (Revision revision = last + 1; revision <= found.revision(); ++revision) {
      const std::vector<Logged>& changes = log_[revision].changes;
      EXPECT_TRUE(
          !changes.empty() &&
          std::ranges::all_of(
              changes, [&](const Logged& change) { return has_expired(change, revision, now); }))
          << "a stand-in hides revision " << revision;
    }
  }
}

void HistoryModel::compare_transaction(const Transaction& found, const Reader& now) const {
  const Committed& committed = log_[found.revision()];
  std::vector<std::string> wanted;
  std::vector<std::string> wanted_erased;
  std::vector<bool> past_erased;
  std::size_t expired = 0;
  for (const Logged& change : committed.changes) {
    if (has_expired(change, found.revision(), now)) {
      ++expired;
    } else if (change.erased) {
      wanted_erased.push_back(change.row.first);
    } else {
      wanted.push_back(change_outline(change.row, change.before, change.after));
      past_erased.push_back(change.past_erased);
    }
  }
  EXPECT_EQ(found.actor(), committed.actor);
  EXPECT_EQ(found.has_expired_changes(), expired > 0);
  EXPECT_TRUE(expired == 0 || expired < committed.changes.size()) << "it should be a stand-in";
  EXPECT_TRUE(expired > 0 || committed.record.empty() || found.record() == committed.record);

  std::vector<std::string> changes;
  for (const Change& change : found.changes()) changes.push_back(change_outline(change));
  ASSERT_EQ(changes, wanted);
  for (std::size_t at = 0; at < changes.size(); ++at) {
    EXPECT_TRUE(found.changes()[at].past_erased() || !past_erased[at]) << changes[at];
  }
  std::vector<std::string> erased;
  for (const TableDef* table : found.erased_changes()) erased.push_back(table->name);
  EXPECT_EQ(erased, wanted_erased);
}

}  // namespace wakedb::testing
