#include "history/sifted_pack.h"

#include <utility>

#include "txn/consumer_keys.h"

namespace wakedb::detail {
namespace {

constexpr std::uint64_t most_waiting_bytes = std::uint64_t{4} << 20;

}  // namespace

SiftedPack::SiftedPack(const Sieve& sieve, const Location& location, std::string path, Place start,
                       Revision next_revision)
    : sieve_(sieve),
      fate_of_([&sieve](const format::Change& change, Link link) {
        return sieve.fate_of(change, link);
      }),
      writer_(location, std::move(path), start, next_revision),
      revision_(std::max<Revision>(next_revision, 1) - 1) {
  writer_.summary().floor = sieve.floor();
}

void SiftedPack::add(const Frame& frame) {
  const format::Trim* trim =
      frame.bookkeeping.empty() ? nullptr : bookkeeping_in(frame.bookkeeping).trim();
  if (!frame.record.empty()) {
    add_record(frame);
  } else if (trim != nullptr) {
    // The tables keep the last trim's frame byte for byte.
    if (!sieve_.catches(*trim)) add_bookkeeping(frame.place, frame.bookkeeping);
  } else if (!frame.bookkeeping.empty()) {
    take_bookkeeping(frame.bookkeeping, since_);
    since_place_ = frame.place;
  }
  if (among_.bytes() + since_.bytes() > most_waiting_bytes) write_waiting();
}

void SiftedPack::add_record(const Frame& frame) {
  const format::Record& record = record_in(frame.record);
  revision_ = record.revision();
  // Of the floor, only the time and the link in the chain are still history.
  const bool is_floor = first_revision_of(record) <= sieve_.floor() &&
                        (record.changes() != nullptr || record.first_revision());
  const Outcome outcome = is_floor ? Outcome::gone : outcome_for(record, fate_of_);
  const bool has_trim =
      !frame.bookkeeping.empty() && bookkeeping_in(frame.bookkeeping).trim() != nullptr;
  if (outcome == Outcome::gone && !is_floor && !has_trim) {
    if (const StandIn next(frame); stand_in_ && stand_in_->extend(next)) {
      among_.add(std::exchange(since_, {}));
    } else {
      write_waiting();
      stand_in_ = next;
    }
    stand_in_place_ = frame.place;
    if (!frame.bookkeeping.empty()) take_bookkeeping(frame.bookkeeping, among_);
    return;
  }

  write_waiting();
  Payload kept = frame;
  if (outcome == Outcome::gone) {
    kept.record = StandIn(frame).encode(record_);
  } else if (outcome == Outcome::edited || has_key_records(record)) {
    kept.record = edit_record(record_, frame, fate_of_);
  }
  if (!frame.bookkeeping.empty() && !has_trim) {
    NetBookkeeping own;
    take_bookkeeping(frame.bookkeeping, own);
    kept.bookkeeping = own.encode(bookkeeping_);
  }
  writer_.add(frame.place, kept, frame.header.record_hash);
}

void SiftedPack::add_bookkeeping(Place place, std::string_view bookkeeping) {
  write_waiting();
  writer_.add(place, {.bookkeeping = bookkeeping}, 0);
}

void SiftedPack::take_bookkeeping(std::string_view bookkeeping, NetBookkeeping& net) {
  net.add(bookkeeping_in(bookkeeping), [this](std::string_view key) {
    return space_of(key) == spaces::notes && catches_note(note_in(key));
  });
}

bool SiftedPack::has_key_records(const format::Record& record) {
  if (record.consumers() == nullptr) return false;
  for (const format::SharedConsumer* consumer : *record.consumers()) {
    for (const format::SharedNote* note : *consumer->notes()) {
      if (catches_note(view_of(note->key()))) return true;
    }
  }
  return false;
}

bool SiftedPack::catches_note(std::string_view note) {
  if (!is_key_record(note)) return false;
  if (sieve_.catches_key_records_at(revision_)) return true;
  Revision& first_noted = writer_.summary().first_noted_revision;
  first_noted = std::min(first_noted, revision_);
  return false;
}

void SiftedPack::write_waiting() {
  if (const std::optional<StandIn> stand_in = std::exchange(stand_in_, std::nullopt)) {
    const NetBookkeeping among = std::exchange(among_, {});
    writer_.add(stand_in_place_,
                {.record = stand_in->encode(record_),
                 .bookkeeping = among.empty() ? std::string_view() : among.encode(bookkeeping_)},
                stand_in->chain);
  }
  if (since_.empty()) return;
  writer_.add(since_place_, {.bookkeeping = std::exchange(since_, {}).encode(bookkeeping_)}, 0);
}

void SiftedPack::finish(Place end) {
  write_waiting();
  writer_.finish(end);
}

}  // namespace wakedb::detail
