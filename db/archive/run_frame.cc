#include "archive/run_frame.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "log/record.h"
#include "log/row_delta.h"
#include "migrate/record_check.h"
#include "txn/row_entries.h"

namespace wakedb::detail::archiving {
namespace {

struct PlacedImage {
  std::string_view bytes;
  const format::Change* change = nullptr;
};

/// The images of the changes that begin with a row, in the order in which the record has them.
std::vector<PlacedImage> images_to_cut(const format::Record& record) {
  std::vector<PlacedImage> images;
  for_each_change_in(record, [&](const format::Change& change, Link) {
    if (change.before() == nullptr) return;
    images.push_back({view_of(change.before()), &change});
    if (change.after() != nullptr) images.push_back({view_of(change.after()), &change});
  });
  std::ranges::sort(images, {}, [](const PlacedImage& image) { return image.bytes.data(); });
  return images;
}

std::string cut_into_pieces(std::string_view record, const Catalog& catalog) {
  std::string pieces;
  std::string key;
  std::string delta;
  const char* reached = record.data();
  const format::Change* keyed = nullptr;
  for (const auto& [image, change] : images_to_cut(record_in(record))) {
    const std::string_view before = view_of(change->before());
    const bool is_before = image.data() == before.data();
    if (image.data() < reached) continue;
    if (!is_before && !encode_delta(before, image, image.size() / 2, delta)) continue;
    put_bytes(pieces, {reached, image.data()});
    const StoredTable& table = catalog.table_in(change->table_id());
    const bool is_same_row = std::exchange(keyed, change) == change;
    put_bytes(pieces, is_same_row ? "" : row_key(table, changed_row(*change, table), key));
    put_number(pieces, is_before ? 0 : image.size());
    if (!is_before) put_bytes(pieces, delta);
    reached = image.data() + image.size();
  }
  put_bytes(pieces, {reached, record.data() + record.size()});
  return pieces;
}

}  // namespace

RunFrame RunFrame::read(Fields& content) {
  return {.revision = content.number(),
          .time = static_cast<std::int64_t>(content.number()),
          .chain = content.number(),
          .earlier_bookkeeping = content.bytes(),
          .bookkeeping = content.bytes(),
          .pieces = content.bytes()};
}

void RunFrame::write(std::string& content, std::string_view earlier_bookkeeping, const Frame& frame,
                     const Catalog& catalog) {
  const format::Record& record = record_in(frame.record);
  const std::string cut = cut_into_pieces(frame.record, catalog);
  const RunFrame whole{record.revision(),   record.time(),     frame.header.record_hash,
                       earlier_bookkeeping, frame.bookkeeping, cut};
  whole.append_to(content);
}

void RunFrame::append_to(std::string& content) const {
  put_number(content, revision);
  put_number(content, static_cast<std::uint64_t>(time));
  put_number(content, chain);
  put_bytes(content, earlier_bookkeeping);
  put_bytes(content, bookkeeping);
  put_bytes(content, pieces);
}

std::string RunFrame::record(const StoreView& before) const {
  Fields fields(pieces);
  std::string bytes(fields.bytes());
  std::string_view stored;
  while (!fields.done()) {
    if (const std::string_view key = fields.bytes(); !key.empty()) {
      stored = before.find(key).value_or(Entry()).data;
    }
    if (stored.empty()) break;
    if (const std::uint64_t size = fields.number(); size == 0) {
      bytes += stored;
    } else {
      bytes.resize(bytes.size() + size);
      apply_delta(stored, fields.bytes(), std::span(bytes).last(size));
    }
    bytes += fields.bytes();
  }
  if (hash(bytes) != chain) {
    throw Error(
        ErrorCode::damaged,
        fmt::format("revision {} of the archive does not fit the rows before it", revision));
  }
  return bytes;
}

}  // namespace wakedb::detail::archiving
