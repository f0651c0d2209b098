#include <wakedb/event.h>

#include "events/batch_data.h"

namespace wakedb {

Event::BatchLink::BatchLink(const BatchLink& other)
    : data(other.data), owner(data->shared_from_this()) {}

bool Event::can_view(const Row& image, const TableDef& generated) const {
  return batch_.data->plan->can_view(image, generated);
}

std::string_view to_string(Event::Op op) {
  switch (op) {
    case Event::Op::insert:
      return "insert";
    case Event::Op::update:
      return "update";
    case Event::Op::erase:
      return "delete";
    case Event::Op::snapshot:
      break;
  }
  return "snapshot";
}

std::span<const Event> Batch::events() const& { return data_->events; }
std::span<const std::string_view> Batch::erased_topics() const& { return data_->erased_topics; }
bool Batch::is_snapshot() const { return !data_->transaction; }
bool Batch::ends_snapshot() const { return data_->ends_snapshot; }

Position Batch::position() const {
  return is_snapshot() && !ends_snapshot() ? detail::flip_unfinished(data_->position)
                                           : data_->position;
}

std::uint64_t Batch::index() const { return data_->index; }
Time Batch::time() const { return data_->time; }

std::string_view Batch::actor() const& {
  return data_->transaction ? data_->transaction->actor() : "";
}

std::string_view Batch::reason() const& {
  return data_->transaction ? data_->transaction->reason() : "";
}

}  // namespace wakedb
