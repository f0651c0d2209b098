#include "sql/session.h"

#include <fmt/format.h>
#include <wakedb/detail/in_quotes.h>
#include <wakedb/detail/moment.h>

#include <algorithm>

namespace wakedb::sql {

View::View(Database database)
    : database_(std::move(database)),
      now_(std::make_shared<const Snapshot>(database_.snapshot())) {}

std::shared_ptr<const Snapshot> View::as_of(RevisionOrTime point) {
  // Each one holds a place among the database's open snapshots.
  constexpr std::size_t most_kept = 8;
  Revision revision = database_.revision_at(point);
  if (point.time()) revision = std::min(revision, now_->revision());
  if (revision == now_->revision()) return now_;
  if (revision > now_->revision()) {
    throw Error(ErrorCode::not_found,
                fmt::format("there is no revision {}: the last is {}", revision, now_->revision()));
  }
  if (const auto kept = past_.find(revision); kept != past_.end()) return kept->second;
  if (past_.size() == most_kept) past_.clear();
  return past_[revision] = std::make_shared<const Snapshot>(database_.snapshot_at(revision));
}

std::optional<Time> View::time_in(std::string_view text) const {
  if (text == "now") return std::chrono::floor<Time::duration>(began_);
  const std::optional<detail::Moment> moment = detail::parse_moment(text, began_);
  if (!moment) return std::nullopt;
  return moment->second + std::chrono::floor<Time::duration>(moment->fraction);
}

Time View::required_time_in(std::string_view text) const {
  if (const std::optional<Time> time = time_in(text)) return *time;
  const std::string doubt = detail::doubt_about_moment(text);
  throw Error(ErrorCode::invalid_argument,
              !doubt.empty() ? doubt
                             : fmt::format("{} is not a time; write one such as {}",
                                           detail::in_quotes(text), detail::moment_examples));
}

Session::Session(sqlite3* connection, Database database, Hide hide)
    : connection_(connection),
      database_(std::move(database)),
      schema_(database_.schema()),
      hide_(hide) {}

std::shared_ptr<View> Session::view() {
  if (std::shared_ptr<View> shared = view_.lock()) return shared;
  auto fresh = std::make_shared<View>(database_);
  // The columns may be other ones now, and some may have become secret.
  if (detail::data_of(fresh->now()->schema()) != detail::data_of(schema_)) {
    throw Error(ErrorCode::schema_mismatch,
                "the database's schema has changed since it was opened here; open it again, in a "
                "new connection");
  }
  view_ = fresh;
  return fresh;
}

}  // namespace wakedb::sql
