#include "nats/message_source.h"

#include <fmt/format.h>

#include <algorithm>

#include "nats/subjects.h"

namespace wakedb::nats {
namespace {

constexpr int silent_transactions_in_a_call = 4096;

}  // namespace

bool has_lost_content(const Transaction& transaction) {
  if (transaction.has_expired_changes() || !transaction.erased_changes().empty()) return true;
  for (const Change& change : transaction.changes()) {
    if (change.past_erased()) return true;
  }
  return false;
}

Revision expired_through(const Snapshot& snapshot) {
  Revision through = 0;
  const Schema schema = snapshot.schema();
  for (const TableDef* table : schema.tables_in_history())
    through = std::max(through, snapshot.floor(*table));
  return through;
}

MessageSource::MessageSource(const Database& database, std::string prefix, const RelayState& from,
                             std::size_t piece_bytes)
    : database_(database),
      prefix_(std::move(prefix)),
      piece_bytes_(piece_bytes),
      log_(database.read_log(from.done)),
      feed_(subscribe(database, {.start = Start::after(from.done)})),
      before_(from.done) {
  // Release 1.0 sent records among the events, and revision 0 has nothing else.
  if (!from.last || from.last->ends_transaction() || from.last->position.revision == 0) return;
  begin_next_transaction();
  if (from.last->position == message_.mark.position) skip_through(*from.last);
}

const Outgoing* MessageSource::next() {
  for (int silent = 0; !has_more(); ++silent) {
    if (silent == silent_transactions_in_a_call || finished() || !begin_next_transaction()) {
      return nullptr;
    }
  }
  Mark& mark = message_.mark;
  if (mark.ends_item()) begin_item(mark.item + 1);
  mark.offset = mark.end;
  message_.data = std::string_view(json_).substr(mark.offset, piece_bytes_);
  mark.end += message_.data.size();
  return &message_;
}

bool MessageSource::begin_next_transaction() {
  before_ = log_.position();
  transaction_ = log_.next(Wait::none());
  if (!transaction_) return false;
  check_nothing_is_lost();
  // A buffered commit can be read while a power cut could still take it back.
  if (transaction_->revision() > durable_) {
    const Revision visible = database_.revision();
    database_.sync();
    durable_ = visible;
  }
  if (feed_.position().revision < transaction_->revision()) batch_ = feed_.next(Wait::none());
  begin_transaction(transaction_->position());
  return true;
}

void MessageSource::check_nothing_is_lost() const {
  const Revision first = before_.revision + 1;
  // The subscription reads ahead, so it may hold events of a transaction that has expired since.
  if (batch_ && batch_->revision() >= first && batch_->revision() < transaction_->revision()) {
    throw Error(ErrorCode::trimmed,
                fmt::format("revision {} expired before its events were sent", batch_->revision()));
  }
}

void MessageSource::begin_transaction(Position position) {
  const bool has_events = batch_ && batch_->revision() == position.revision;
  message_.mark = {.position = position, .events = has_events ? batch_->size() : 0};
}

void MessageSource::begin_item(std::uint64_t item) {
  const Event& event = (*batch_)[item - 1];
  message_.subject = event_subject(prefix_, event);
  json_.clear();
  append_json(json_, event);
  Mark& mark = message_.mark;
  mark = {.position = mark.position, .item = item, .events = mark.events, .size = json_.size()};
}

void MessageSource::skip_through(const Mark& sent) {
  if (sent.item == 0) return;
  // The events that are left have other numbers than those that were sent.
  if (sent.events != message_.mark.events && transaction_ && has_lost_content(*transaction_)) {
    throw Error(ErrorCode::trimmed,
                fmt::format("revision {} lost changes to an erasure or a short history while its "
                            "events were being sent",
                            sent.position.revision));
  }
  if (sent.item > message_.mark.events) {
    throw Error(ErrorCode::other_history, "it names an event that the transaction does not have");
  }
  begin_item(sent.item);
  Mark& mark = message_.mark;
  // An event is shorter once a migration has made one of its fields secret. The rest would not fit
  // the pieces that were sent, so it begins again.
  if (sent.ends_item()) {
    mark.end = mark.size;
  } else if (sent.size == mark.size) {
    mark.end = sent.end;
  }
}

}  // namespace wakedb::nats
