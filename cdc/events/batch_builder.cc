#include "events/batch_builder.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace wakedb::detail {
namespace {

// A large transaction may have few matching changes, so room is not made for all of them at once.
constexpr std::size_t most_events_reserved = 256;
constexpr std::size_t row_alignment = 8;

Event::Op event_op(Change::Op op) {
  if (op == Change::Op::update) return Event::Op::update;
  return op == Change::Op::insert ? Event::Op::insert : Event::Op::erase;
}

bool has_changeable_key(const TableDef& table) {
  return &table.event_key.front().leaf() != &table.primary_key.front().leaf() ||
         table.event_key.front().steps.size() > 1;
}

}  // namespace

void BatchBuilder::begin(std::shared_ptr<const EventPlan> plan, const Transaction& transaction,
                         std::size_t most_events) {
  data_ = std::make_shared<BatchData>(std::move(plan), most_events);
  data_->transaction = transaction;
  data_->position = transaction.position();
  data_->index = transaction.index().value_or(data_->position.revision);
  data_->time = transaction.time();
  data_->events.reserve(std::min(most_events, most_events_reserved));
}

void BatchBuilder::add(const Change& change, std::string_view type) {
  Event& event = add_event(event_op(change.op()), type, change.row());
  event.past_erased_ = change.past_erased();
  if (change.before()) redact_in_place(event.before_.emplace(*change.before()));
  if (change.after()) redact_in_place(event.after_.emplace(*change.after()));
  if (change.op() == Change::Op::update && has_changeable_key(change.table())) {
    event.previous_key_ = keep(fields_.key(*change.before()));
  }
}

void BatchBuilder::add_erased(const TableDef& table) {
  std::vector<std::string_view>& topics = data_->erased_topics;
  const std::string_view topic = table.topic;
  const auto place = std::ranges::lower_bound(topics, topic);
  if (place == topics.end() || *place != topic) topics.insert(place, topic);
}

void BatchBuilder::begin(std::shared_ptr<const EventPlan> plan, const Snapshot& snapshot) {
  data_ = std::make_shared<BatchData>(std::move(plan), SIZE_MAX);
  data_->position = snapshot.position();
  data_->index = snapshot.last_index().value_or(data_->position.revision);
  data_->time = snapshot.time();
}

void BatchBuilder::add(const Row& row) {
  Row image = row;
  redact_in_place(image);
  if (image.bytes.data() == row.bytes.data()) image.bytes = copy(row.bytes, row_alignment);
  add_event(Event::Op::snapshot, snapshot_type, row).after_ = image;
}

// The keys come from the stored row, since an `event_omit` field may be one.
Event& BatchBuilder::add_event(Event::Op op, std::string_view type, const Row& row) {
  Event& event = data_->events.emplace_back(Event());
  event.batch_.data = data_.get();
  event.op_ = op;
  event.revision_ = data_->position.revision;
  event.index_ = data_->index;
  event.type_ = type;
  event.key_ = keep(fields_.key(row));
  event.previous_key_ = event.key_;
  event.namespace_ = keep(fields_.event_namespace(row));

  filter_keys_.clear();
  fields_.for_each_filter_key(row,
                              [&](std::string_view key) { filter_keys_.push_back(keep(key)); });
  if (!filter_keys_.empty()) {
    std::pmr::polymorphic_allocator<std::string_view> allocator(&data_->arena);
    std::string_view* keys = allocator.allocate(filter_keys_.size());
    std::uninitialized_copy(filter_keys_.begin(), filter_keys_.end(), keys);
    event.filter_keys_ = {keys, filter_keys_.size()};
  }
  return event;
}

// An image that had nothing to hide is marked too, since its row may have gained a secret since.
void BatchBuilder::redact_in_place(Row& image) {
  if (needs_redaction(image, Hide::for_events)) {
    const RowBuffer& redacted = data_->redacted.emplace_back(redact(image, Hide::for_events));
    image.bytes = redacted.row().bytes;
  }
  image.redacted = true;
}

// Text in a transaction's row lives as long as the batch already.
std::string_view BatchBuilder::keep(std::string_view text) {
  if (text.empty()) return "";
  return data_->transaction && !fields_.printed(text) ? text : copy(text, 1);
}

std::string_view BatchBuilder::copy(std::string_view bytes, std::size_t alignment) {
  void* place = data_->arena.allocate(bytes.size(), alignment);
  std::memcpy(place, bytes.data(), bytes.size());
  return {static_cast<const char*>(place), bytes.size()};
}

}  // namespace wakedb::detail
