#include <fmt/format.h>
#include <wakedb/detail/services.h>

#include "serve/positions.h"
#include "serve/routes.h"
#include "serve/table_floors.h"

namespace wakedb::serve {

Response get_status(const Call& call) {
  if (call.query.has("position")) {
    const std::string& text = call.query.text("position");
    const std::optional<Position> position = parse_position(text);
    if (!position) {
      throw program::UsageError(
          fmt::format(R"(position takes the "position" of an earlier answer, not "{}")", text));
    }
    check_history(call.site.database, *position);
  }
  // These come first, so that the revision has reached them.
  const detail::Milestones last = detail::milestones_of(call.site.database);
  const Snapshot now = call.site.database.snapshot();
  const std::optional<std::uint64_t> index = now.last_index();
  return {fmt::format(
      R"({{"revision":{},"position":{},"time":"{}","floor":{},"table_floors":{},"last_index":{},)"
      R"("schema_revision":{},"last_erasure":{},"last_finished_erasure":{}}})"
      "\n",
      now.revision(), position_json(now.position()), to_string(now.time()), now.floor(),
      TableFloors(now).json(), index ? std::to_string(*index) : "null", last.schema, last.erasure,
      last.finished_erasure)};
}

}  // namespace wakedb::serve
