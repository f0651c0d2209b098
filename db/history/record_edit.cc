#include "history/record_edit.h"

#include <algorithm>
#include <vector>

#include "history/change_hash.h"

namespace wakedb::detail {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;
using format::Fate;

Offset<ByteVector> add_unless_empty(FlatBufferBuilder& builder, std::string_view bytes) {
  return bytes.empty() ? Offset<ByteVector>() : add_bytes(builder, bytes);
}

Offset<format::Change> add_change(FlatBufferBuilder& builder, const format::Change& change,
                                  Fate fate, const ChangeHasher::Evidence& evidence = {}) {
  if (fate == Fate::expired) {
    return format::CreateChange(builder, change.table_id(), 0, 0, 0, 0, 0, true, fate);
  }
  const auto after = add_unless_empty(builder, fate < Fate::erased ? view_of(change.after()) : "");
  const auto before = add_unless_empty(builder, fate == Fate::kept ? view_of(change.before()) : "");
  const auto salt = add_unless_empty(builder, evidence.salt);
  const auto hashes = add_unless_empty(builder, evidence.hashes);
  return format::CreateChange(builder, change.table_id(), before, after, change.created(),
                              change.previous_revision(), change.previous_ordinal(),
                              change.short_lived(), fate, salt, hashes);
}

/// Finishes a record that describes itself as `record` does. `add_more` adds the other fields.
template <typename AddMore>
std::string_view finish_like(FlatBufferBuilder& builder, const format::Record& record,
                             const std::vector<Offset<format::Change>>& changes,
                             const AddMore& add_more) {
  const auto list = builder.CreateVector(changes);
  const auto type = add_text(builder, view_of(record.type()));
  const auto actor = add_text(builder, view_of(record.actor()));
  const auto reason = add_text(builder, view_of(record.reason()));
  const auto reverts = add_revisions(builder, reverts_of(record));
  format::RecordBuilder copy(builder);
  copy.add_revision(record.revision());
  copy.add_time(record.time());
  copy.add_previous_chain(record.previous_chain());
  copy.add_schema_revision(record.schema_revision());
  if (const auto index = record.index()) copy.add_index(*index);
  if (const auto from = record.leapt_from()) copy.add_leapt_from(*from);
  add_more(copy);
  copy.add_type(type);
  copy.add_actor(actor);
  copy.add_reason(reason);
  copy.add_reverts(reverts);
  copy.add_changes(list);
  copy.add_version(2);
  builder.Finish(copy.Finish());
  return view_of(builder);
}

}  // namespace

StandIn::StandIn(const Frame& frame)
    : first_revision(first_revision_of(record_in(frame.record))),
      previous_chain(record_in(frame.record).previous_chain()),
      leapt_from(record_in(frame.record).leapt_from()),
      revision(record_in(frame.record).revision()),
      time(record_in(frame.record).time()),
      schema_revision(record_in(frame.record).schema_revision()),
      index(record_in(frame.record).index()),
      chain(frame.header.record_hash) {}

bool StandIn::extend(const StandIn& next) {
  // The list of the clock's leaps is made from the records, with their revisions and times.
  if (leapt_from || next.leapt_from) return false;
  const StandIn first = std::exchange(*this, next);
  first_revision = first.first_revision;
  previous_chain = first.previous_chain;
  return true;
}

std::string_view StandIn::encode(FlatBufferBuilder& builder) const {
  builder.Clear();
  format::RecordBuilder record(builder);
  record.add_revision(revision);
  record.add_first_revision(first_revision);
  record.add_time(time);
  record.add_previous_chain(previous_chain);
  record.add_chain(chain);
  record.add_schema_revision(schema_revision);
  if (index) record.add_index(*index);
  if (leapt_from) record.add_leapt_from(*leapt_from);
  record.add_version(2);
  builder.Finish(record.Finish());
  return view_of(builder);
}

Outcome outcome_for(const format::Record& record, const FateOf& fate_of) {
  if (record.first_revision()) return Outcome::gone;
  bool loses = false;
  bool keeps = record.changes() == nullptr;
  for_each_change_in(record, [&](const format::Change& change, Link link) {
    const Fate fate = std::max(change.fate(), fate_of(change, link));
    loses = loses || fate != change.fate();
    keeps = keeps || fate != Fate::expired;
  });
  if (!keeps) return Outcome::gone;
  return loses ? Outcome::edited : Outcome::untouched;
}

std::string_view edit_record(FlatBufferBuilder& builder, const Frame& frame,
                             const FateOf& fate_of) {
  builder.Clear();
  const format::Record& record = record_in(frame.record);
  // The record's salt goes whatever it loses, or its hash could confirm a guess at that.
  ChangeHasher hasher;
  std::vector<Offset<format::Change>> changes;
  std::vector<std::uint32_t> shown;
  for_each_change_in(record, [&](const format::Change& change, Link link) {
    const Fate fate = std::max(change.fate(), fate_of(change, link));
    if (fate < Fate::erased) shown.push_back(link.ordinal);
    changes.push_back(
        change.short_lived()
            ? add_change(builder, change, fate)
            : add_change(builder, change, fate, hasher.evidence(record, link.ordinal, fate)));
  });
  const auto ordinals = shown.size() < changes.size() ? builder.CreateVector(shown) : 0;
  return finish_like(builder, record, changes, [&](format::RecordBuilder& copy) {
    copy.add_chain(frame.header.record_hash);
    copy.add_shown(ordinals);
  });
}

std::string_view excerpt_of(FlatBufferBuilder& builder, const format::Record& record,
                            std::uint32_t ordinal) {
  builder.Clear();
  const format::Change& change = *record.changes()->Get(ordinal);
  return finish_like(builder, record, {add_change(builder, change, change.fate())},
                     [](format::RecordBuilder&) {});
}

}  // namespace wakedb::detail
