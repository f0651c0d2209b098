#include "serve/log_search.h"

#include <fmt/format.h>
#include <wakedb/detail/field_paths.h>

#include <algorithm>

#include "serve/table_floors.h"

namespace wakedb::serve {
namespace {

/// How many records hold the revisions in (after, to], or any number above `most` if it is more. A
/// run of expired transactions is one record, however long it is.
Revision count_records(const Database& database, Revision after, Revision to, Revision most) {
  LogReader log = database.read_log(after);
  Revision count = 0;
  while (count <= most && log.position().revision < to && log.next(Wait::none())) ++count;
  return count;
}

/// A change tells only that a secret changed, and such a filter would tell which part of it did.
void refuse_part_of_secret(const Schema& schema, const std::string& field) {
  for (const TableDef* table : schema.tables_in_history()) {
    for (const FieldPath& path : detail::paths_named(*table->object, field)) {
      if (std::ranges::none_of(path.steps.begin(), path.steps.end() - 1, &FieldDef::secret))
        continue;
      throw Refusal(403, "forbidden", fmt::format("field \"{}\" is part of a secret field", field));
    }
  }
}

}  // namespace

LogSearch::LogSearch(const Call& call, Of subject)
    : site_(call.site),
      parameters_(call.query),
      schema_(site_.database.schema()),
      table_(subject == Of::row ? &schema_.table_in_history(call.table()) : nullptr),
      bounds_(call, table_ != nullptr ? std::vector{call.subject} : parameters_.all("table")),
      filter_{.types = parameters_.all("type"),
              .actors = parameters_.all("actor"),
              .fields = parameters_.all("field")},
      allowed_(site_.most_searched),
      stretch_(page_limit(parameters_)) {
  for (const std::string& field : filter_.fields) refuse_part_of_secret(schema_, field);
  if (table_ != nullptr) {
    key_.emplace(parameters_, *table_, "key");
    scout_ = query({}, bounds_.after, bounds_.to);
    close_in_on_row();
  } else {
    filter_.tables = parameters_.all("table");
  }
  // A mistyped filter is refused even if there is nothing to search.
  if (bounds_.empty()) query(filter_, bounds_.after, bounds_.after);
}

LogQuery LogSearch::query(LogFilter filter, Revision after, Revision to) const {
  filter.after = after;
  filter.to = to;
  filter.reverse = bounds_.reverse;
  if (!key_) return {site_.database, std::move(filter)};
  return {site_.database, *table_, key_->values(), std::move(filter)};
}

std::optional<LogEntry> LogSearch::next() {
  while (!bounds_.empty() && (in_stretch_ || allowed_ > 0)) {
    if (!in_stretch_) {
      stretch_end_ = scout_ ? plan_row_stretch() : plan_log_stretch();
      stretch_ *= 2;
      in_stretch_ = bounds_.reverse ? query(filter_, stretch_end_ - 1, bounds_.to)
                                    : query(filter_, bounds_.after, stretch_end_);
    }
    if (std::optional<LogEntry> entry = in_stretch_->next()) {
      pass(entry->transaction.revision());
      return entry;
    }
    in_stretch_.reset();
    pass(stretch_end_);
  }
  return std::nullopt;
}

Revision LogSearch::plan_log_stretch() {
  const Database& database = site_.database;
  stretch_ = std::min(stretch_, bounds_.to - bounds_.after);
  const Revision start = bounds_.reverse ? bounds_.to - stretch_ : bounds_.after;
  Revision cost = stretch_;
  if (start < TableFloors(database.snapshot()).highest()) {
    cost = count_records(database, start, start + stretch_, allowed_);
  }
  if (cost > allowed_) stretch_ = cost = allowed_;
  allowed_ -= cost;
  return bounds_.reverse ? bounds_.to - stretch_ + 1 : bounds_.after + stretch_;
}

Revision LogSearch::plan_row_stretch() {
  stretch_ = std::min(stretch_, allowed_);
  look_ahead(stretch_);
  stretch_ = std::min<Revision>(stretch_, ahead_.size());
  allowed_ -= stretch_;
  return ahead_[stretch_ - 1];
}

void LogSearch::pass(Revision revision) {
  if (bounds_.reverse) {
    bounds_.to = revision - 1;
  } else {
    bounds_.after = revision;
  }
  if (scout_) close_in_on_row();
}

void LogSearch::look_ahead(std::size_t changes) {
  while (ahead_.size() < changes) {
    const std::optional<LogEntry> entry = scout_->next();
    if (!entry) return;
    ahead_.push_back(entry->transaction.revision());
  }
}

// A history that is taken up again exactly at one of its changes need not be searched for it.
void LogSearch::close_in_on_row() {
  while (!ahead_.empty() && (ahead_.front() <= bounds_.after || ahead_.front() > bounds_.to)) {
    ahead_.pop_front();
  }
  look_ahead(1);
  if (bounds_.reverse) {
    bounds_.to = ahead_.empty() ? bounds_.after : ahead_.front();
  } else {
    bounds_.after = ahead_.empty() ? bounds_.to : ahead_.front() - 1;
  }
}

}  // namespace wakedb::serve
