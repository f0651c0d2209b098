#include "history/stored_setting.h"

#include "txn/horizon.h"
#include "txn/settings.h"

namespace wakedb::detail {

void store_setting(Engine& engine, const std::string& key, LogWriter::Space space,
                   const std::function<std::optional<std::string>(const State&)>& value_in) {
  Place end = 0;
  {
    Engine::Writer writer(engine);
    end = writer.state().head.end;
    const std::optional<std::string> value = value_in(writer.state());
    Settings settings(writer.state().view);
    if (value) settings.set(key, *value);
    flatbuffers::FlatBufferBuilder builder;
    if (const Payload payload{.bookkeeping = settings.encode(builder)};
        !payload.bookkeeping.empty()) {
      // Readers of the log watch for this one. Its frame may begin the next segment, and if this
      // process dies now, they go on looking for it until the log gets that far.
      const bool is_watched = key == Horizon::key();
      std::atomic<Place>& expiry_end = engine.control().expiry_end;
      if (is_watched) expiry_end = engine.segments().containing(end)->end + frame_bytes(payload);
      end = writer.append(payload, space);
      if (is_watched) expiry_end = end;
    }
  }
  engine.settle(end);
}

}  // namespace wakedb::detail
