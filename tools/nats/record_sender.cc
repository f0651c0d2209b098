#include "nats/record_sender.h"

#include <fmt/format.h>
#include <wakedb/replica.h>

#include <algorithm>
#include <vector>

#include "nats/message_source.h"
#include "nats/pipeline.h"
#include "nats/record_stream.h"
#include "nats/subjects.h"

namespace wakedb::nats {
namespace {

/// Whether what has left the stream after `state` can be put down to a relay that was stopped
/// before it had noted its last messages.
bool may_have_sent_what_is_gone(const Database& database, const Tail& tail,
                                const StreamInfo& stream, const RecordState& state) {
  const bool had_more = state.owes_start || database.revision() > state.done.revision;
  // A claim that was still there when `stream` was read may have been padded since.
  return had_more && tail.gone < stream.first && stream.last - state.sequence <= padding_messages;
}

/// Throws unless the database may write after `tail`.
void check_right_to_send(const Database& database, const Tail& tail, const StreamInfo& stream,
                         const std::optional<RecordState>& state) {
  const auto refuse = [](const std::string& reason) {
    throw Error(ErrorCode::other_history, reason);
  };
  const Sequence own_epoch = state ? state->epoch : 0;
  if (state && tail.epoch > own_epoch) throw Superseded(tail.epoch);
  // A database that never had an epoch, and has a record of this one, is a copy of its primary.
  if (tail.epoch > own_epoch &&
      (tail.ends_with_claim || !has_position(database, tail.record->position))) {
    refuse(fmt::format(
        "its records belong to another history, since a replica was promoted in epoch {}",
        tail.epoch));
  }
  if (tail.ends_with_claim && tail.epoch != own_epoch) {
    refuse("its stream of records has lost the start of this database's epoch");
  }
  if (!state || tail.record || tail.ends_with_claim) return;
  if (tail.gone > state->sequence && !may_have_sent_what_is_gone(database, tail, stream, *state))
    throw Superseded(unseen_epoch);
  if (stream.last < state->sequence) refuse("its stream of records was deleted or made anew");
}

void check_intact(const Transaction& transaction, Revision revision) {
  if (!has_lost_content(transaction)) return;
  throw Error(ErrorCode::trimmed,
              fmt::format("changes of revision {} {}, so its record cannot be replicated", revision,
                          transaction.has_expired_changes() ? "have expired" : "were erased"));
}

}  // namespace

void check_records_are_intact(const Database& database, Position position) {
  Revision last_loss = 0;
  {
    const Snapshot now = database.snapshot();
    last_loss = std::max(now.last_erasure(), expired_through(now));
  }
  LogReader log = database.read_log(position);
  while (log.position().revision < last_loss) {
    const Revision revision = log.position().revision + 1;
    const std::optional<Transaction> transaction = log.next(Wait::none());
    if (!transaction) return;
    check_intact(*transaction, revision);
  }
}

RecordSender::RecordSender(const Database& database, const Connection& connection,
                           const StreamInfo& stream, std::optional<RecordState>& state)
    : database_(database),
      connection_(connection),
      state_(state),
      found_last_(stream.last),
      piece_bytes_(piece_bytes_for(stream)) {
  const Tail tail = read_tail(connection, stream.last);
  check_right_to_send(database, tail, stream, state);
  if (!tail.record) {
    lacks_history_ = true;
    if (state) state->sequence = stream.last;
    return;
  }
  const Mark& mark = *tail.record;
  // A record that a claim cut short is no part of the history.
  if (mark.ends_item() || !tail.ends_with_claim) database.read_log(mark.position);
  RecordState found{.epoch = std::max(tail.epoch, state ? state->epoch : 0),
                    .sequence = stream.last,
                    .done = mark.position};
  if (!mark.ends_item()) {
    found.owes_start = mark.position.revision == 0;
    if (!found.owes_start) found.done = database.read_log(mark.position.revision - 1).position();
    if (!tail.ends_with_claim) offset_ = mark.end;
  }
  state = found;
}

void RecordSender::begin_after(Position position) {
  state_ = {.sequence = found_last_, .done = position, .owes_start = position.revision == 0};
}

void RecordSender::look_at_stream() {
  const std::optional<StreamInfo> stream = connection_.stream_info();
  if (!stream || stream->last != state_->sequence)
    throw Outage("another publisher has written to the stream of records");
  if (stream->first > stream->last) lacks_history_ = true;
}

void RecordSender::send_start() {
  // A power cut must not take back the revision that it names.
  database_.sync();
  send({.position = state_->done}, {}, 0);
}

bool RecordSender::send_more(Revision last, Revision last_event) {
  last_event_ = last_event;
  if (!has_next(last)) return false;
  if (transaction_) check_intact(*transaction_, state_->done.revision + 1);
  std::string batch;
  std::size_t count = 0;
  Position end;
  while (offset_ == 0 && has_next(last) && next_is_intact() &&
         batch.size() + batch_framing_bytes + record_.size() <= piece_bytes_) {
    append_to_batch(batch, record_, position_.chain);
    ++count;
    end = position_;
    note_events_of_next();
    pass_next();
  }
  if (count > 0) {
    send({.position = end, .end = batch.size(), .size = batch.size()}, batch, count);
    return true;
  }
  if (offset_ + piece_bytes_ >= record_.size()) note_events_of_next();
  const std::string_view piece = record_.substr(std::min(offset_, record_.size()), piece_bytes_);
  send({.position = position_,
        .offset = offset_,
        .end = offset_ + piece.size(),
        .size = record_.size()},
       piece, 0);
  offset_ += piece.size();
  if (offset_ >= record_.size()) pass_next();
  return true;
}

bool RecordSender::has_next(Revision last) {
  if (!log_) {
    log_.emplace(database_.read_log(state_->done));
    if (state_->owes_start && state_->done.revision == 0) {
      record_ = first_record_ = first_record(database_);
      position_ = state_->done;
    }
  }
  if (!record_.empty()) return true;
  if (log_->position().revision >= last) return false;
  transaction_ = log_->next(Wait::none());
  if (!transaction_) return false;
  // A buffered commit can be read while a power cut could still take it back.
  if (transaction_->revision() > durable_) {
    const Revision visible = database_.revision();
    database_.sync();
    durable_ = visible;
  }
  record_ = transaction_->record();
  position_ = transaction_->position();
  return true;
}

bool RecordSender::next_is_intact() const {
  return !transaction_ || !has_lost_content(*transaction_);
}

void RecordSender::note_events_of_next() {
  if (!transaction_) return;
  for (const Change& change : transaction_->changes()) {
    if (change.table().topic.empty()) continue;
    last_event_ = std::max(last_event_, position_.revision);
    return;
  }
}

void RecordSender::pass_next() {
  record_ = {};
  offset_ = 0;
}

void RecordSender::send(const Mark& mark, std::string_view data, std::size_t batched) {
  std::vector<Header> headers = headers_for(mark, {}, state_->sequence);
  headers.push_back({epoch_header, std::to_string(state_->epoch)});
  headers.push_back({last_event_header, std::to_string(last_event_)});
  if (mark.is_start()) headers.push_back({sender_header, sender_id(database_)});
  if (batched > 0) headers.push_back({batch_header, std::to_string(batched)});
  send_and_await(connection_, record_subject(connection_.address().prefix), headers, data,
                 state_->sequence + 1);
  ++state_->sequence;
  lacks_history_ = false;
  if (!mark.ends_item()) return;
  state_->done = mark.position;
  state_->owes_start = false;
}

}  // namespace wakedb::nats
