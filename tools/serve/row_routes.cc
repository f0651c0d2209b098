#include <fmt/format.h>
#include <wakedb/json.h>

#include <memory>
#include <utility>

#include "inspect/key_argument.h"
#include "inspect/revision_argument.h"
#include "inspect/row_columns.h"
#include "inspect/scan_bounds.h"
#include "inspect/table_view.h"
#include "serve/download.h"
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
                  fmt::format("secondary index \"{}\" would reveal a secret field", index.name));
  }
  return &index;
}

/// Empty if the table did not exist yet.
std::optional<Scan> chosen_rows(const Call& call, const inspect::TableView& view) {
  const IndexDef* index = chosen_index(call, view);
  const bool reverse = call.flag("reverse");
  if (!view.existed()) return std::nullopt;
  const Snapshot& snapshot = view.snapshot();
  const TableDef& table = view.definition();
  Scan rows = index != nullptr
                  ? inspect::narrow(snapshot.scan(*index), index->fields, call.query, "")
                  : inspect::narrow(snapshot.scan(table), table.primary_key, call.query, "");
  if (reverse) rows = std::move(rows).reverse();
  return rows;
}

/// Returns the bookmark of the page's last row, if more rows follow it.
std::optional<std::string> fill(Page& page, const Call& call, Scan& rows) {
  std::optional<std::string> bookmark;
  for (const Row& row : rows) {
    if (bookmark) return bookmark;
    page.add('{' + row_members(call, row) + '}');
    if (page.full()) bookmark = rows.bookmark();
  }
  return std::nullopt;
}

/// Rows as `wakedb scan` prints them. It holds its snapshot for as long as it lives.
class RowWriter {
 public:
  RowWriter(const Call& call, Format format)
      : view_(call.site.database, call.table(),
              inspect::optional_revision(call.site.database, call.query, "at")),
        rows_(chosen_rows(call, view_)) {
    if (format == Format::csv)
      columns_.emplace(view_.definition(), std::vector<std::string>(), Hide::secrets);
  }

  Revision revision() const { return view_.snapshot().revision(); }

  /// As a PieceWriter.
  bool write(std::string& piece) {
    if (!row_) {
      if (columns_) piece += columns_->csv_header() + '\n';
      if (!rows_) return false;
      row_ = rows_->begin();
    }
    Scan::iterator& row = *row_;
    for (; row != rows_->end() && piece.size() < piece_bytes; ++row) {
      piece += columns_ ? columns_->csv(*row) : to_json(*row, Hide::secrets);
      piece += '\n';
    }
    return row != rows_->end();
  }

 private:
  const inspect::TableView view_;
  std::optional<Scan> rows_;
  /// Set for CSV.
  std::optional<inspect::RowColumns> columns_;
  /// The next row, once writing has begun.
  std::optional<Scan::iterator> row_;
};

Response download_rows(const Call& call, Format format) {
  const auto writer = std::make_shared<RowWriter>(call, format);
  return download(call.site, fmt::format("{}-at-{}", call.subject, writer->revision()), format,
                  [writer](std::string& piece) { return writer->write(piece); });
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
  if (const auto format = download_format(call)) return download_rows(call, *format);
  const Database& database = call.site.database;
  // Every page is of the first one's revision.
  const std::optional<Cursor> cursor = Cursor::of(call.query);
  const inspect::TableView view(
      database, call.table(),
      cursor ? cursor->revision : inspect::optional_revision(database, call.query, "at"));
  const Revision revision = view.snapshot().revision();

  Page page(page_limit(call.query));
  std::optional<Cursor> next;
  if (std::optional<Scan> rows = chosen_rows(call, view)) {
    if (cursor && cursor->key) rows = std::move(*rows).after(*cursor->key);
    if (auto bookmark = fill(page, call, *rows))
      next = {.revision = revision, .key = std::move(bookmark)};
  }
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
