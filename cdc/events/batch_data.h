#pragma once

#include <wakedb/event.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <utility>
#include <vector>

#include "events/event_plan.h"

namespace wakedb::detail {

/// All that a Batch's events view.
struct BatchData : std::enable_shared_from_this<BatchData> {
  explicit BatchData(std::shared_ptr<const EventPlan> event_plan) : plan(std::move(event_plan)) {}

  std::shared_ptr<const EventPlan> plan;
  /// Empty in a snapshot.
  std::optional<Transaction> transaction;
  Position position;
  std::uint64_t index = 0;
  Time time;
  bool ends_snapshot = false;

  /// Holds the events, their text and the rows of a snapshot. It begins in `first_block`, so that a
  /// batch of one or two events takes a single allocation.
  alignas(std::max_align_t) std::array<std::byte, 768> first_block;
  std::pmr::monotonic_buffer_resource arena{first_block.data(), first_block.size(),
                                            std::pmr::new_delete_resource()};
  std::pmr::vector<Event> events{&arena};
  std::vector<RowBuffer> redacted;
  /// They view the plan's schema.
  std::vector<std::string_view> erased_topics;
};

}  // namespace wakedb::detail
