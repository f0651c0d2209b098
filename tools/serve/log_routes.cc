#include <fmt/format.h>
#include <wakedb/log_query.h>

#include <algorithm>
#include <deque>

#include "inspect/field_diff.h"
#include "inspect/key_argument.h"
#include "inspect/revision_argument.h"
#include "inspect/transaction_json.h"
#include "program/json_string.h"
#include "serve/paging.h"
#include "serve/routes.h"
#include "serve/table_floors.h"

namespace wakedb::serve {
namespace {

std::string field_change_json(const inspect::FieldChange& field) {
  std::string json = R"({"path":)" + program::json_string(field.path);
  if (field.before == inspect::hidden_value || field.after == inspect::hidden_value) {
    return json + R"(,"secret":true})";
  }
  if (!field.before.empty()) json += R"(,"before":)" + field.before;
  if (!field.after.empty()) json += R"(,"after":)" + field.after;
  return json + (field.reordered ? R"(,"reordered":true})" : "}");
}

/// Empty if the call wants no differences, and otherwise how they are to show times.
using DiffForm = std::optional<detail::Times>;

DiffForm diff_form_of(const Call& call) {
  return call.flag("diff") ? DiffForm(call.times()) : std::nullopt;
}

std::string change_json(const Change& change, DiffForm diff) {
  std::string json = to_json(change, Hide::secrets);
  if (!diff) return json;
  const auto fields = inspect::diff_fields(change.before(), change.after(), Hide::secrets, *diff);
  Page page(most_page_items);
  for (const inspect::FieldChange& field : fields) {
    if (page.full()) break;
    page.add(field_change_json(field));
  }
  json.pop_back();
  return json + fmt::format(R"(,"diff":{},"diff_count":{}}})", page.json(), fields.size());
}

/// The members of a transaction, with a page of its changes from number `place` on. It moves
/// `place` past them.
std::string members_with_changes(const LogEntry& entry, std::size_t limit, DiffForm diff,
                                 std::uint64_t& place) {
  Page page(limit);
  for (; place < entry.changes.size() && !page.full(); ++place) {
    page.add(change_json(entry.changes[place], diff));
  }
  return fmt::format(R"({},"changes":{},"change_count":{})", inspect::transaction_members(entry),
                     page.json(), entry.changes.size());
}

/// A page of transactions, and the revisions in (after, to] that it has yet to cover.
class Listing {
 public:
  /// No `tables` stand for the whole log.
  Listing(const Call& call, std::vector<std::string> tables, std::size_t changes_limit)
      : reverse(call.flag("reverse")),
        page(page_limit(call.query)),
        database_(call.site.database),
        tables_(std::move(tables)),
        changes_limit_(changes_limit),
        diff_(diff_form_of(call)),
        has_given_start_(call.query.has("after")) {
    const std::optional<Cursor> cursor = Cursor::of(call.query);
    const bool resumes = cursor && !reverse;
    after = resumes ? cursor->revision : inspect::after_argument(database_, call.query, "after");
    // It refuses a start that is trimmed, or that this database never reached.
    if (resumes || has_given_start_) database_.read_log(after);
    const Snapshot now = database_.snapshot();
    const TableFloors floors(now, tables_);
    if (!resumes && !has_given_start_ && !tables_.empty()) after = floors.lowest();
    start_ = after;
    floor_ = now.floor();
    table_floors_ = floors.json();
    to = now.revision();
    if (call.query.has("to"))
      to = std::min(to, inspect::after_argument(database_, call.query, "to"));
    end_ = to;
    if (cursor && reverse) to = std::min(to, cursor->revision);
  }

  /// Reading passes quietly over what is gone, so call this afterwards. It throws
  /// ErrorCode::trimmed if the tables that were asked for no longer reach back to the start.
  void check_start() const {
    if (tables_.empty()) return;
    const TableFloors floors(database_.snapshot(), tables_);
    // With no start given, each table begins at its own floor.
    if (has_given_start_) floors.require_all(start_);
    floors.require_any(start_);
  }

  bool open() const { return after < to && !page.full(); }

  void add(const LogEntry& entry) {
    std::uint64_t place = 0;
    page.add('{' + members_with_changes(entry, changes_limit_, diff_, place) + '}');
    const Revision revision = entry.transaction.revision();
    if (reverse) {
      to = revision - 1;
    } else {
      after = revision;
    }
  }

  Response response() const {
    std::optional<Cursor> next;
    if (after < to) next = {.revision = reverse ? to : after};
    return {
        fmt::format(R"({{"revision":{},"floor":{},"table_floors":{},"transactions":{},"next":{}}})"
                    "\n",
                    end_, floor_, table_floors_, page.json(), next_json(next))};
  }

  const bool reverse;
  Revision after = 0;
  Revision to = 0;
  Page page;

 private:
  const Database& database_;
  std::vector<std::string> tables_;
  std::size_t changes_limit_;
  DiffForm diff_;
  bool has_given_start_;
  Revision floor_ = 0;
  std::string table_floors_;
  Revision start_ = 0;
  Revision end_ = 0;
};

LogQuery query_for(const Call& call, Revision after, Revision to) {
  return {call.site.database,
          {.after = after,
           .to = to,
           .tables = call.query.all("table"),
           .types = call.query.all("type"),
           .actors = call.query.all("actor")}};
}

/// Empty if the filter leaves it out, or it has expired.
std::optional<LogEntry> entry_at(const Call& call, Revision revision) {
  return query_for(call, revision - 1, revision).next();
}

void list_forwards(const Call& call, Listing& listing, Revision stretch) {
  const Revision end = listing.after + stretch;
  LogQuery query = query_for(call, listing.after, end);
  while (const std::optional<LogEntry> entry = query.next()) {
    listing.add(*entry);
    if (listing.page.full()) return;
  }
  listing.after = end;
}

void list_backwards(const Call& call, Listing& listing, Revision stretch) {
  const Revision start = listing.to - stretch;
  LogQuery query = query_for(call, start, listing.to);
  // Only revisions are kept, as each transaction may be huge.
  std::deque<Revision> newest;
  bool has_older = false;
  while (const std::optional<LogEntry> entry = query.next()) {
    newest.push_front(entry->transaction.revision());
    if (newest.size() <= listing.page.room()) continue;
    newest.pop_back();
    has_older = true;
  }
  for (const Revision revision : newest) {
    if (const std::optional<LogEntry> entry = entry_at(call, revision)) listing.add(*entry);
    if (listing.page.full()) return;
  }
  // If some of the newest have just expired, the page still has room for the older ones.
  listing.to = has_older ? newest.back() - 1 : start;
}

/// How many records hold the revisions in (after, to], or any number above `most` if it is more. A
/// run of expired transactions is one record, however long it is.
Revision count_records(const Database& database, Revision after, Revision to, Revision most) {
  LogReader log = database.read_log(after);
  Revision count = 0;
  while (count <= most && log.position().revision < to && log.next(Wait::none())) ++count;
  return count;
}

// The log reads only forwards, so this takes it in ever longer stretches from either end.
void search_log(const Call& call, Listing& listing) {
  const Database& database = call.site.database;
  const Revision expired_through = TableFloors(database.snapshot()).highest();
  Revision allowed = call.site.most_searched;
  Revision stretch = listing.page.room();
  do {
    stretch = std::min(stretch, listing.to - listing.after);
    const Revision start = listing.reverse ? listing.to - stretch : listing.after;
    Revision cost = stretch;
    if (start < expired_through) cost = count_records(database, start, start + stretch, allowed);
    if (cost > allowed) stretch = cost = allowed;
    (listing.reverse ? list_backwards : list_forwards)(call, listing, stretch);
    allowed -= cost;
    stretch *= 2;
  } while (listing.open() && allowed > 0);
}

}  // namespace

Response get_log(const Call& call) {
  Listing listing(call, call.query.all("table"), page_limit(call.query, "changes"));
  // An empty range is searched too, so that a mistyped filter is refused.
  listing.to = std::max(listing.to, listing.after);
  search_log(call, listing);
  listing.check_start();
  return listing.response();
}

Response get_history(const Call& call) {
  const Database& database = call.site.database;
  const std::string& table = call.table();
  const Schema schema = database.schema();
  const inspect::KeyArgument key(call.query, schema.table_in_history(table), "key");
  Listing listing(call, {table}, 1);
  // One more than a page, to tell whether there is a next.
  std::deque<RowVersion> versions;
  database.walk_history(table, key.values(), [&](RowVersion version) {
    const Revision revision = version.transaction.revision();
    if (revision <= listing.after) return false;
    if (revision > listing.to) return true;
    if (listing.reverse) {
      versions.push_back(std::move(version));
      return versions.size() <= listing.page.room();
    }
    versions.push_front(std::move(version));
    if (versions.size() > listing.page.room() + 1) versions.pop_back();
    return true;
  });
  listing.check_start();
  for (const RowVersion& version : versions) {
    if (listing.page.full()) return listing.response();
    listing.add({version.transaction, {version.change()}, {}});
  }
  listing.after = listing.to;
  return listing.response();
}

Response get_transaction(const Call& call) {
  const Database& database = call.site.database;
  const Revision revision = program::parse_whole_number(call.subject).value_or(0);
  if (revision == 0 || revision > database.revision()) {
    throw Error(ErrorCode::not_found, fmt::format("there is no transaction \"{}\"", call.subject));
  }
  const auto entry = LogQuery(database, {.after = revision - 1, .to = revision}).next();
  if (!entry) {
    throw Error(ErrorCode::trimmed,
                fmt::format("transaction {} has expired: it changed only tables that keep a short "
                            "history",
                            revision),
                TableFloors(database.snapshot()).highest());
  }
  std::optional<Cursor> cursor = Cursor::of(call.query).value_or(Cursor());
  const std::string members =
      members_with_changes(*entry, page_limit(call.query), diff_form_of(call), cursor->skip);
  if (cursor->skip >= entry->changes.size()) cursor.reset();
  return {fmt::format("{{{},\"next\":{}}}\n", members, next_json(cursor))};
}

}  // namespace wakedb::serve
