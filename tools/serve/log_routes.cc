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

std::string change_json(const Change& change, bool with_diff) {
  std::string json = to_json(change, Hide::secrets);
  if (!with_diff) return json;
  const auto fields = inspect::diff_fields(change.before(), change.after(), Hide::secrets);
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
std::string members_with_changes(const LogEntry& entry, std::size_t limit, bool with_diff,
                                 std::uint64_t& place) {
  Page page(limit);
  for (; place < entry.changes.size() && !page.full(); ++place) {
    page.add(change_json(entry.changes[place], with_diff));
  }
  return fmt::format(R"({},"changes":{},"change_count":{})", inspect::transaction_members(entry),
                     page.json(), entry.changes.size());
}

/// A page of transactions, and the revisions in (after, to] that it has yet to cover.
class Listing {
 public:
  Listing(const Call& call, std::size_t changes_limit)
      : reverse(call.flag("reverse")),
        page(page_limit(call.query)),
        changes_limit_(changes_limit),
        with_diff_(call.flag("diff")) {
    const Database& database = call.site.database;
    const std::optional<Cursor> cursor = Cursor::of(call.query);
    const bool resumes = cursor && !reverse;
    after = resumes ? cursor->revision : inspect::after_argument(database, call.query, "after");
    // It refuses a start that is trimmed, or that this database never reached.
    if (resumes || call.query.has("after")) database.read_log(after);
    const Snapshot now = database.snapshot();
    floor_ = now.floor();
    to = now.revision();
    if (call.query.has("to"))
      to = std::min(to, inspect::after_argument(database, call.query, "to"));
    end_ = to;
    if (cursor && reverse) to = std::min(to, cursor->revision);
  }

  bool open() const { return after < to && !page.full(); }

  void add(const LogEntry& entry) {
    std::uint64_t place = 0;
    page.add('{' + members_with_changes(entry, changes_limit_, with_diff_, place) + '}');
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
    return {fmt::format("{{\"revision\":{},\"floor\":{},\"transactions\":{},\"next\":{}}}\n", end_,
                        floor_, page.json(), next_json(next))};
  }

  const bool reverse;
  Revision after = 0;
  Revision to = 0;
  Page page;

 private:
  std::size_t changes_limit_;
  bool with_diff_;
  Revision floor_ = 0;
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

void list_forwards(const Call& call, Listing& listing) {
  const Revision end = std::min(listing.to, listing.after + call.site.most_searched);
  LogQuery query = query_for(call, listing.after, end);
  while (const std::optional<LogEntry> entry = query.next()) {
    listing.add(*entry);
    if (listing.page.full()) return;
  }
  listing.after = end;
}

// The log reads only forwards, so this goes back over it in ever longer stretches.
void list_backwards(const Call& call, Listing& listing) {
  Revision allowed = call.site.most_searched;
  Revision stretch = listing.page.room();
  do {
    stretch = std::min({stretch, allowed, listing.to - listing.after});
    const Revision start = listing.to - stretch;
    LogQuery query = query_for(call, start, listing.to);
    // Only revisions are kept, as each transaction may be huge.
    std::deque<Revision> newest;
    while (const std::optional<LogEntry> entry = query.next()) {
      newest.push_front(entry->transaction.revision());
      if (newest.size() > listing.page.room()) newest.pop_back();
    }
    for (const Revision revision : newest) {
      listing.add(query_for(call, revision - 1, revision).next().value());
      if (listing.page.full()) return;
    }
    listing.to = start;
    allowed -= stretch;
    stretch *= 2;
  } while (listing.open() && allowed > 0);
}

}  // namespace

Response get_log(const Call& call) {
  Listing listing(call, page_limit(call.query, "changes"));
  // An empty range is searched too, so that a mistyped filter is refused.
  listing.to = std::max(listing.to, listing.after);
  (listing.reverse ? list_backwards : list_forwards)(call, listing);
  return listing.response();
}

Response get_history(const Call& call) {
  const Database& database = call.site.database;
  const std::string& table = call.table();
  const Schema schema = database.schema();
  const inspect::KeyArgument key(call.query, schema.table(table), "key");
  Listing listing(call, 1);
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
  // The walk ends quietly at the floor, so this refuses a range that a trim has cut meanwhile.
  database.read_log(listing.after);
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
  const LogEntry entry = LogQuery(database, {.after = revision - 1, .to = revision}).next().value();
  std::optional<Cursor> cursor = Cursor::of(call.query).value_or(Cursor());
  const std::string members =
      members_with_changes(entry, page_limit(call.query), call.flag("diff"), cursor->skip);
  if (cursor->skip >= entry.changes.size()) cursor.reset();
  return {fmt::format("{{{},\"next\":{}}}\n", members, next_json(cursor))};
}

}  // namespace wakedb::serve
