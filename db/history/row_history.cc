#include "history/row_history.h"

#include "history/mended_links.h"
#include "history/past.h"
#include "history/record_edit.h"
#include "history/record_finder.h"
#include "history/record_owner.h"
#include "txn/row_entries.h"

namespace wakedb::detail {
namespace {

/// The entry of a row's history for the change `link`, which `found` has at least that much of.
RowVersion version_in(const FoundRecord& found, Link link, std::shared_ptr<const Catalog> catalog,
                      const std::shared_ptr<const Horizon>& horizon) {
  const Frame& frame = found.frame();
  auto owner = std::make_shared<RecordOwner>(RecordOwner{found.segment(), std::move(catalog)});
  if (!frame.storage && link.revision > horizon->last_expired()) {
    return {{std::move(owner), frame.record, frame.header.record_hash}, link.ordinal};
  }

  const format::Record& record = record_in(frame.record);
  auto excerpt = std::make_unique<Excerpt>();
  for (std::uint32_t ordinal = 0; ordinal < link.ordinal; ++ordinal) {
    const format::Change& other = *record.changes()->Get(ordinal);
    if (has_image(other) && !horizon->has_expired(other, link.revision)) ++excerpt->ordinal;
  }
  excerpt->load = [segment = found.segment(), place = frame.place, horizon] {
    if (!segment->pack)
      return readable_record(frame_at(*segment, place).value(), segment, *horizon);
    PackReader frames(segment->pack);
    frames.seek(place);
    return readable_record(frames.read(), segment, *horizon);
  };
  const format::Change& change = *record.changes()->Get(link.ordinal);
  const auto builder = std::make_shared<flatbuffers::FlatBufferBuilder>(
      view_of(change.before()).size() + view_of(change.after()).size() + 512);
  const std::string_view bytes = excerpt_of(*builder, record, link.ordinal);
  const std::size_t ordinal = excerpt->ordinal;
  owner->keeper = builder;
  owner->excerpt = std::move(excerpt);
  return {{std::move(owner), bytes, frame.header.record_hash}, ordinal};
}

}  // namespace

RowHistory::RowHistory(std::shared_ptr<Engine> engine, TableRef table, const KeyRef& key,
                       Revision after, Revision to)
    : engine_(std::move(engine)),
      now_(engine_->readable_state()),
      table_(now_.catalog->table_in_history(table)),
      horizon_(std::make_shared<const Horizon>(now_)),
      after_(std::max(after, horizon_->floor_of(table_.space))),
      to_(std::min(to, now_.head.revision)) {
  row_key(table_, key, key_);
  link_ = newest_change();
}

Link RowHistory::newest_change() {
  const std::optional<Entry> present = last_change_of(now_.view, key_);
  if (!present || to_ <= after_) return {};
  if (present->modified <= to_) return {present->modified, present->ordinal};
  // A later page of a history begins at one of its changes.
  const std::optional<Link> exact = change_in_record(to_);
  return exact ? *exact : last_change_by(engine_, now_, *present, to_);
}

std::optional<Link> RowHistory::change_in_record(Revision revision) {
  const FoundRecord found = find_record(*engine_, now_, revision);
  std::optional<Link> match;
  std::string key;
  for_each_change_in(record_in(found.frame().record), [&](const format::Change& change, Link link) {
    if (match || change.table_id() != table_.space || !has_image(change)) return;
    const Row row{table_.definition, view_of(change.after() ? change.after() : change.before())};
    if (row_key(table_, row, key) == key_) match = link;
  });
  return match;
}

std::optional<RowVersion> RowHistory::read(Link& link) {
  const Link here = std::exchange(link, {});
  const FoundRecord found = find_record(*engine_, now_, here.revision, here.ordinal);
  const format::Record& record = record_in(found.frame().record);
  const format::Change& change = linked_change(record, here.ordinal);
  if (!has_image(change)) return std::nullopt;
  if (!catalog_ || catalog_->revision() != record.schema_revision()) {
    catalog_ =
        engine_->catalogs().at(now_.view, record.schema_revision(), now_.head.schema_revision);
  }
  link = change_before(now_.view, change, here);
  return version_in(found, here, catalog_, horizon_);
}

std::optional<RowVersion> RowHistory::next_older() {
  engine_->check_open();
  if (link_.revision <= after_) return std::nullopt;
  return read(link_);
}

Link RowHistory::previous(Link link) {
  const FoundRecord found = find_record(*engine_, now_, link.revision, no_change);
  const format::Change& change = linked_change(record_in(found.frame().record), link.ordinal);
  return change.fate() == format::Fate::kept ? change_before(now_.view, change, link) : Link();
}

void RowHistory::follow_links(std::size_t count) {
  for (; count > 0 && link_.revision > after_; --count) {
    passed_.push_back(link_);
    link_ = previous(link_);
  }
}

// Each change knows the insert that began its row, and each insert the delete before it.
Revision RowHistory::before_first_change() {
  constexpr int most_lives = 8;
  Link link = link_;
  for (int lives = 0; lives < most_lives; ++lives) {
    const FoundRecord found = find_record(*engine_, now_, link.revision, no_change);
    const Revision created = linked_change(record_in(found.frame().record), link.ordinal).created();
    if (created <= after_) break;
    const std::optional<Link> insert = change_in_record(created);
    link = insert ? previous(*insert) : Link();
    if (link.revision <= after_) return created - 1;
  }
  return after_;
}

std::optional<RowVersion> RowHistory::read_log_on() {
  const Transaction transaction = log_->next(Wait::none()).value();
  after_ = transaction.revision();
  ++changes_read_;
  std::string key;
  std::size_t ordinal = 0;
  for (const Change& change : transaction.changes()) {
    ++changes_read_;
    if (change.table().is_version_of(*table_.definition) &&
        row_key(table_, Row{table_.definition, change.row().bytes}, key) == key_) {
      return RowVersion{transaction, ordinal};
    }
    ++ordinal;
  }
  return std::nullopt;
}

std::optional<RowVersion> RowHistory::next_newer() {
  // Most histories are short, and for those the log need not be opened.
  constexpr std::size_t head_start = 256;
  constexpr std::size_t changes_for_a_link = 32;
  engine_->check_open();
  if (!log_) follow_links(head_start);
  if (!log_ && link_.revision > after_) {
    after_ = before_first_change();
    log_.emplace(engine_, after_, std::nullopt);
  }
  while (link_.revision > after_) {
    std::optional<RowVersion> found = read_log_on();
    follow_links(changes_read_ / changes_for_a_link);
    changes_read_ %= changes_for_a_link;
    if (found) return found;
  }
  while (!passed_.empty()) {
    Link link = passed_.back();
    passed_.pop_back();
    if (std::optional<RowVersion> version = read(link)) return version;
  }
  return std::nullopt;
}

}  // namespace wakedb::detail
