#include <fmt/format.h>
#include <wakedb/detail/services.h>
#include <wakedb/subscription.h>

#include <algorithm>
#include <memory>

#include "program/json_string.h"
#include "serve/positions.h"
#include "serve/routes.h"
#include "serve/stream_slot.h"
#include "serve/table_floors.h"

namespace wakedb::serve {
namespace {

using namespace std::chrono_literals;

constexpr Duration heartbeat_interval = 10s;
/// How soon an idle stream notices that its client has gone.
constexpr Duration departure_check = 500ms;

struct Beginning {
  /// By default, all that is kept.
  std::optional<Revision> after = {};
  /// Frames are passed over until one has at least this Index.
  std::uint64_t awaited_index = 0;
};

/// Finds the first transaction whose Index is at least `wanted`. Index is the revision until some
/// transaction gives an index of its own, and never goes back from there on.
Beginning find_index(const Database& database, std::uint64_t wanted) {
  const Snapshot now = database.snapshot();
  const Revision floor = now.floor();
  const auto given_index = [&](Revision revision) {
    return detail::recorded_index(database, revision);
  };
  if (floor > 0 && given_index(floor).value_or(floor) >= wanted) {
    throw Error(ErrorCode::trimmed,
                fmt::format("the frame with index {} is gone: the log is trimmed through revision "
                            "{}, whose frame had index {}",
                            wanted, floor, given_index(floor).value_or(floor)),
                floor);
  }
  if (wanted > floor && wanted <= now.revision() && !given_index(wanted)) {
    return {wanted - 1};
  }
  Revision low = floor;
  Revision high = now.revision();
  while (low < high) {
    const Revision middle = high - (high - low) / 2;
    if (given_index(middle) >= wanted) {
      high = middle - 1;
    } else {
      low = middle;
    }
  }
  return {low, low == now.revision() ? wanted : 0};
}

Beginning beginning_for(const Call& call) {
  const Database& database = call.site.database;
  // To Nomad, an empty parameter is a missing one.
  const bool has_index = call.query.has("index") && !call.query.text("index").empty();
  const std::uint64_t index = has_index ? call.query.number("index").value() : 0;
  if (!call.query.has("after")) {
    return index == 0 ? Beginning() : find_index(database, index);
  }
  if (index != 0) throw program::UsageError("the parameters index and after cannot go together");
  return {after_parameter(database, call.query)};
}

SubscribeOptions options_for(const Call& call, std::optional<Revision> after) {
  SubscribeOptions options{.namespaces = call.query.all("namespace"),
                           .types = call.query.all("type"),
                           .start = after ? Start::after(*after) : Start::floor()};
  std::erase(options.namespaces, "");
  if (options.namespaces.empty()) options.namespaces = {"default"};
  for (const std::string& topic : call.query.all("topic")) {
    options.topics.push_back(TopicFilter::parse(topic));
  }
  return options;
}

/// Throws ErrorCode::trimmed if the stream would come to expired events before its first frame. A
/// client that resumes after its last frame thus gets a status, and not the same last line again.
void refuse_expired_start(const Call& call, Revision after) {
  const Database& database = call.site.database;
  const Revision expired_through = TableFloors(database.snapshot()).highest();
  if (after >= expired_through) return;
  SubscribeOptions options = options_for(call, after);
  options.to = std::min(expired_through, after + call.site.most_searched);
  subscribe(database, options).next(Wait::none());
}

/// The error as any route gives it, and again as "Err". Nomad's client takes a line without an
/// Index for a heartbeat, but it cannot decode text into its own Err, and reports that.
std::string last_line(const Error& error) {
  const std::string answer = response_to(error).body;
  return fmt::format(R"({{"Err":{},{})", program::json_string(error.what()), answer.substr(1));
}

class EventStream {
 public:
  EventStream(const Call& call, const Beginning& beginning)
      : site_(call.site),
        feed_(subscribe(site_.database, options_for(call, beginning.after))),
        awaited_index_(beginning.awaited_index),
        slot_(site_) {}

  /// As a Stream.
  std::optional<std::string> next_piece() {
    if (failed_) return std::nullopt;
    try {
      if (frame_) return piece_of_frame();
      if (site_.stop.stop_requested()) return std::nullopt;
      return begin_line();
    } catch (const Error& error) {
      // It is too late for a status, so the last line tells.
      failed_ = true;
      return (is_within_line_ ? "\n" : "") + last_line(error);
    }
  }

 private:
  /// A heartbeat or the start of a frame. Empty if neither is due yet.
  std::string begin_line() {
    const Instant now = site_.database.clock().steady();
    if (now >= next_heartbeat_) {
      next_heartbeat_ = now + heartbeat_interval;
      return "{}\n";
    }
    MaybeBatch batch =
        feed_.next(Wait(std::min(departure_check, next_heartbeat_ - now), site_.stop));
    if (!batch || batch->index() < awaited_index_) return {};
    awaited_index_ = 0;
    frame_ = *std::move(batch);
    sent_events_ = 0;
    return piece_of_frame();
  }

  std::string piece_of_frame() {
    const Batch& batch = *frame_;
    std::string piece;
    if (!is_within_line_) detail::append_frame_opening(piece, batch);
    for (; sent_events_ < batch.size() && piece.size() < piece_bytes; ++sent_events_) {
      if (sent_events_ > 0) piece += ',';
      append_json(piece, batch[sent_events_]);
    }
    is_within_line_ = sent_events_ < batch.size();
    if (!is_within_line_) {
      piece += R"(],"Position":)" + position_json(batch.position()) + "}\n";
      frame_.reset();
    }
    return piece;
  }

  Site& site_;
  Subscription feed_;
  std::uint64_t awaited_index_;
  StreamSlot slot_;
  Instant next_heartbeat_ = Instant::min();
  /// The frame that is being sent.
  std::optional<Batch> frame_;
  std::size_t sent_events_ = 0;
  bool is_within_line_ = false;
  bool failed_ = false;
};

}  // namespace

Response get_event_stream(const Call& call) {
  const Beginning beginning = beginning_for(call);
  if (beginning.after) refuse_expired_start(call, *beginning.after);
  const auto stream = std::make_shared<EventStream>(call, beginning);
  return {.stream = [stream] { return stream->next_piece(); }};
}

}  // namespace wakedb::serve
