#include "clock_stretches.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace wakedb::cli {

std::string stretches_json(const std::vector<ClockStretch>& stretches) {
  if (stretches.empty()) return {};
  std::vector<std::string> objects;
  objects.reserve(stretches.size());
  for (const ClockStretch& stretch : stretches) {
    objects.push_back(fmt::format(
        R"({{"first_revision":{},"last_revision":{},"first_time":"{}","last_time":"{}"}})",
        stretch.first_revision, stretch.last_revision, to_string(stretch.first_time),
        to_string(stretch.last_time)));
  }
  return fmt::format(R"(,"clock_stretches":[{}])", fmt::join(objects, ","));
}

std::string stretch_text(const ClockStretch& stretch) {
  if (stretch.first_revision == stretch.last_revision) {
    return fmt::format("revision {}, at {}", stretch.first_revision, to_string(stretch.first_time));
  }
  return fmt::format("revisions {} to {}, from {} to {}", stretch.first_revision,
                     stretch.last_revision, to_string(stretch.first_time),
                     to_string(stretch.last_time));
}

}  // namespace wakedb::cli
