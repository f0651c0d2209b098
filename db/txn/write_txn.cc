#include <wakedb/write_txn.h>

#include "os/bytes.h"
#include "txn/consumer_keys.h"
#include "txn/positions.h"
#include "txn/write_set.h"

namespace wakedb {

detail::WriteSet& WriteTxn::write_set() const { return static_cast<detail::WriteSet&>(source()); }

void WriteTxn::put(const Row& row) { write_set().put(row, {}); }

void WriteTxn::insert(const Row& row) { write_set().put(row, {.new_row = true}); }

bool WriteTxn::erase(TableRef table, const KeyRef& key) {
  return write_set().erase(table, key, {});
}

void WriteTxn::put_if(Revision expected, const Row& row) {
  write_set().put(row, {.revision = expected});
}

bool WriteTxn::erase_if(Revision expected, TableRef table, const KeyRef& key) {
  return write_set().erase(table, key, {.revision = expected});
}

void WriteTxn::apply(const Change& change) {
  if (!change.after()) {
    erase(change.table(), change.row());
    return;
  }
  Row row = *change.after();
  // As a row of the present schema it has no unknown fields, whose stored values would be kept.
  const detail::Catalog::Match match = write_set().catalog().match(change.table());
  if (match.program_is_older) row.table = match.table->definition;
  put(row);
}

void WriteTxn::replace(const Row& old_row, const Row& new_row) {
  std::string old_key;
  std::string new_key;
  detail::encode_primary_key(old_row, old_key);
  detail::encode_primary_key(new_row, new_key);
  if (old_key != new_key) {
    throw Error(ErrorCode::invalid_argument,
                "an update may not change the key of a row of \"" + old_row.table->name + '"');
  }
  put(new_row);
}

void WriteTxn::set_type(const MessageType& type) { write_set().set_type(type.name); }

void WriteTxn::set_reason(std::string_view reason) { write_set().set_reason(reason); }

void WriteTxn::set_consumer_position(std::string_view consumer, Position position) {
  const std::string key = detail::position_key(consumer);
  const detail::Head& head = write_set().head();
  detail::check_readable(head, position.revision);
  if (position.revision == head.revision) detail::check_chain(position, head.chain);
  write_set().set(key, detail::bytes_of(position));
}

void WriteTxn::set_note(std::string_view consumer, std::string_view key, std::string_view value) {
  write_set().set(detail::note_key(consumer, key), value);
}

void WriteTxn::erase_note(std::string_view consumer, std::string_view key) {
  write_set().set(detail::note_key(consumer, key), std::nullopt);
}

bool WriteTxn::drop_consumer(std::string_view consumer) {
  const std::vector<Note> all = notes(consumer);
  const bool existed = !all.empty() || consumer_position(consumer);
  for (const Note& note : all) erase_note(consumer, note.key);
  write_set().set(detail::position_key(consumer), std::nullopt);
  return existed;
}

}  // namespace wakedb
