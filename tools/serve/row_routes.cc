#include <fmt/format.h>
#include <wakedb/json.h>

#include <utility>

#include "inspect/key_argument.h"
#include "inspect/revision_argument.h"
#include "inspect/scan_bounds.h"
#include "inspect/table_view.h"
#include "serve/paging.h"
#include "serve/routes.h"

namespace wakedb::serve {
namespace {

std::string row_members(const Call& call, const Row& row) {
  const std::string json = detail::to_json_with(row, Hide::secrets, call.times());
  return fmt::format(R"("key":{},"row":{},"created":{},"modified":{})", key_to_json(row), json,
                     row.created, row.modified);
}

/// Null for the order of the primary key.
const IndexDef* chosen_index(const Call& call, const inspect::TableView& view) {
  if (!call.query.has("index")) return nullptr;
  const IndexDef& index = view.index(call.query.text("index"));
  if (orders_by_secret(index, view.definition())) {
    throw Refusal(403, "forbidden",
                  fmt::format("index \"{}\" would reveal a secret field", index.name));
  }
  return &index;
}

/// Follows a scan, and knows how to take it up again at the row in hand: by a bound on the first
/// free field of the primary key, and by skipping rows from there. An index is resumed by skipping
/// alone, because a row may have several entries in it, or one that no bound admits.
class Bookmark {
 public:
  Bookmark(Cursor start, const FieldPath* field, bool reverse)
      : cursor_(std::move(start)), to_skip_(cursor_.skip), field_(field), reverse_(reverse) {
    cursor_.skip = 0;
  }

  Scan resume(Scan scan) const {
    if (reverse_) scan = std::move(scan).reverse();
    if (field_ == nullptr || !cursor_.key) return scan;
    std::string storage;
    const Value bound = parse_text(field_->leaf(), *cursor_.key, storage);
    return reverse_ ? std::move(scan).to(bound) : std::move(scan).from(bound);
  }

  /// Moves to the next row, and says whether an earlier page lacked it.
  bool reach(const Row& row) {
    if (std::exchange(started_, true)) ++cursor_.skip;
    if (field_ != nullptr) note_value_of(row);
    if (to_skip_ == 0) return true;
    --to_skip_;
    return false;
  }

  const Cursor& cursor() const { return cursor_; }

 private:
  void note_value_of(const Row& row) {
    std::string value;
    append_text(value, field_->leaf(), read_field(row, *field_));
    if (value_ && value != *value_) {
      // `from` admits its own value, and `to` does not.
      cursor_.key = reverse_ ? *value_ : value;
      cursor_.skip = 0;
    }
    value_ = std::move(value);
  }

  Cursor cursor_;
  std::uint64_t to_skip_;
  const FieldPath* field_;
  bool reverse_;
  bool started_ = false;
  std::optional<std::string> value_;
};

std::optional<Cursor> fill(Page& page, const Call& call, const inspect::TableView& view,
                           Cursor start) {
  const IndexDef* index = chosen_index(call, view);
  const bool reverse = call.flag("reverse");
  if (!view.existed()) return std::nullopt;

  const Snapshot& snapshot = view.snapshot();
  const TableDef& table = view.definition();
  const std::vector<FieldPath>& order = index != nullptr ? index->fields : table.primary_key;
  const std::size_t fixed = call.query.all("eq").size();
  Bookmark bookmark(std::move(start),
                    index == nullptr && fixed < order.size() ? &order[fixed] : nullptr, reverse);
  std::unique_lock sorting(call.site.sorting, std::defer_lock);
  if (index != nullptr && snapshot.revision() < call.site.database.revision()) sorting.lock();
  Scan rows = bookmark.resume(inspect::narrow(
      index != nullptr ? snapshot.scan(*index) : snapshot.scan(table), order, call.query, ""));
  for (const Row& row : rows) {
    if (!bookmark.reach(row)) continue;
    if (page.full()) return bookmark.cursor();
    page.add('{' + row_members(call, row) + '}');
  }
  return std::nullopt;
}

}  // namespace

bool orders_by_secret(const IndexDef& index, const TableDef& table) {
  for (const FieldPath& path : index.fields) {
    const ObjectDef* object = table.object;
    for (const FieldDef* step : path.steps) {
      const bool is_known = object != nullptr && step->id < object->fields.size();
      if (step->secret || (is_known && object->fields[step->id].secret)) return true;
      object = is_known ? object->fields[step->id].object : nullptr;
    }
  }
  return false;
}

Response get_rows(const Call& call) {
  const Database& database = call.site.database;
  // Every page is of the first one's revision.
  const std::optional<Cursor> cursor = Cursor::of(call.query);
  const inspect::TableView view(
      database, call.table(),
      cursor ? cursor->revision : inspect::optional_revision(database, call.query, "at"));
  const Revision revision = view.snapshot().revision();

  Page page(page_limit(call.query));
  const auto next = fill(page, call, view, cursor.value_or(Cursor{.revision = revision}));
  return {fmt::format("{{\"revision\":{},\"rows\":{},\"next\":{}}}\n", revision, page.json(),
                      next_json(next))};
}

Response get_row(const Call& call) {
  const Database& database = call.site.database;
  const inspect::TableView view(database, call.table(),
                                inspect::optional_revision(database, call.query, "at"));
  const Revision revision = view.snapshot().revision();
  const inspect::KeyArgument key(call.query, view.present(), "key");
  const std::optional<Row> row =
      view.existed() ? view.snapshot().get(call.subject, key.values()) : std::nullopt;
  if (!row) {
    throw Error(ErrorCode::not_found, fmt::format(R"(table "{}" has no row "{}" at revision {})",
                                                  call.subject, key.text(), revision));
  }
  return {fmt::format("{{\"revision\":{},{}}}\n", revision, row_members(call, *row))};
}

}  // namespace wakedb::serve
