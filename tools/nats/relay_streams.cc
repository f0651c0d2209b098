#include "nats/relay_streams.h"

#include <fmt/format.h>
#include <wakedb/detail/threads.h>

#include <vector>

#include "nats/record_stream.h"

namespace wakedb::nats {
namespace {

void check_suits(const StreamInfo& stream, const Address& address) {
  // Messages are counted by their sequence, so the stream must have no others.
  if (stream.subjects != std::vector{address.prefix + ".>"}) {
    throw Error(ErrorCode::conflict,
                fmt::format("stream {} must take the subjects {}.> and no others: edit it, or give "
                            "--subject-prefix",
                            address.stream, address.prefix));
  }
  if (stream.message_bytes < 2 * header_room_bytes) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("stream {} takes messages of {} bytes, and a relay needs {}",
                            address.stream, stream.message_bytes, 2 * header_room_bytes));
  }
}

/// A relay that does not replicate reads no record, so it needs no permission for their inboxes.
Address records_address_for(const RelayOptions& options) {
  Address address = records_address(options.address);
  if (!options.replicate) address.inbox_prefix = options.address.inbox_prefix;
  return address;
}

}  // namespace

RelayStreams::RelayStreams(const RelayOptions& options, Sequence events_taken,
                           Sequence records_taken)
    : options_(options),
      events_{Connection(options.address, options.supervision.stop), events_taken},
      records_{Connection(records_address_for(options), options.supervision.stop), records_taken} {}

std::optional<StreamInfo> RelayStreams::find(const Stream& stream) const {
  std::optional<StreamInfo> info = stream.connection.stream_info();
  if ((info ? info->last : 0) >= stream.taken) return info;
  detail::pause(time_before_second_look, options_.supervision.stop);
  return stream.connection.stream_info();
}

StreamInfo RelayStreams::open(Content content) const {
  const Stream& stream = content == Content::events ? events_ : records_;
  const Connection& connection = stream.connection;
  std::optional<StreamInfo> info = find(stream);
  if (!info && stream.taken > 0) {
    throw Error(ErrorCode::other_history, connection.address().stream + " was deleted");
  }
  if (!info) {
    // The two should outlive the same losses.
    const std::optional<StreamInfo> other = find(content == Content::events ? records_ : events_);
    info = connection.create_stream(options_.stream_replicas.value_or(other ? other->replicas : 1));
  }
  check_settings(connection.address().stream, connection.stream_info_json(), content);
  check_suits(*info, connection.address());
  return *info;
}

void RelayStreams::check_has_no_records() const {
  const std::optional<StreamInfo> stream = records().stream_info();
  if (!stream || stream->first > stream->last) return;
  throw Error(ErrorCode::conflict,
              fmt::format("stream {} holds records, and a gap would stop its followers: give "
                          "--replicate, or purge it first",
                          records().address().stream));
}

}  // namespace wakedb::nats
