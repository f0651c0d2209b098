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
  BatchData(std::shared_ptr<const EventPlan> event_plan, std::size_t most_events)
      : plan(std::move(event_plan)),
        events(most_events <= 2 ? &arena : std::pmr::new_delete_resource()) {}

  std::shared_ptr<const EventPlan> plan;
  /// Empty in a snapshot.
  std::optional<Transaction> transaction;
  Position position;
  std::uint64_t index = 0;
  Time time;
  bool ends_snapshot = false;

  /// Holds the events' text, the rows of a snapshot, and the events themselves if they are only one
  /// or two. It begins in `first_block`, so that such a batch takes a single allocation. All of
  /// this object stays under 1 KiB, where malloc is quickest.
  alignas(std::max_align_t) std::array<std::byte, 640> first_block;
  std::pmr::monotonic_buffer_resource arena{first_block.data(), first_block.size(),
                                            std::pmr::new_delete_resource()};
  std::pmr::vector<Event> events;
  std::vector<RowBuffer> redacted;
  /// They view the plan's schema.
  std::vector<std::string_view> erased_topics;
};

}  // namespace wakedb::detail
