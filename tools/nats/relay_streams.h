#pragma once

#include <optional>

#include "nats/connection.h"
#include "nats/relay.h"
#include "nats/stream_settings.h"

namespace wakedb::nats {

/// A relay's connections to its two streams. Failures of NATS throw Outage.
class RelayStreams {
 public:
  /// Each stream is known to have taken so many messages. `options` must outlive this.
  RelayStreams(const RelayOptions& options, Sequence events_taken, Sequence records_taken);

  const Connection& events() const { return events_.connection; }
  const Connection& records() const { return records_.connection; }

  /// Creates the stream if it is new. Throws Error if it was deleted, or if its settings cannot
  /// work.
  StreamInfo open(Content content) const;
  /// For a relay that does not replicate. After a failover or under a new name, only the stream
  /// shows that it has followers.
  void check_has_no_records() const;

 private:
  struct Stream {
    Connection connection;
    Sequence taken;
  };

  std::optional<StreamInfo> find(const Stream& stream) const;

  const RelayOptions& options_;
  const Stream events_;
  const Stream records_;
};

}  // namespace wakedb::nats
