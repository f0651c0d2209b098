#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

/// Checks against the recording in tests/data/nomad. Link wakedb_test_nomad.
namespace wakedb::testing {

/// Succeeds if two JSON objects hold the same "Events" (or "events"), in order. Among an event's
/// own members and its row's own fields, an absent one equals null, "", 0, false and []. "Op" is
/// ignored, and so is "Index" where `expected` has none.
::testing::AssertionResult same_events(std::string_view frame, std::string_view expected);

/// One event in the answer to a query. Line N of the recording takes revision N.
struct NomadHit {
  std::uint64_t revision = 0;
  std::string topic;
  std::string key;

  bool operator==(const NomadHit&) const = default;
};
std::ostream& operator<<(std::ostream& out, const NomadHit& hit);

struct NomadQuery {
  std::string text;                 ///< As it stood in the URL.
  std::string event_namespace;      ///< "default" if the text gives none.
  std::vector<std::string> topics;  ///< Each is TOPIC or TOPIC:KEY.
  std::vector<NomadHit> answer;
};

std::vector<NomadQuery> nomad_queries();

/// The events in these frames, to compare with a query's answer.
std::vector<NomadHit> hits_in(const std::vector<std::string>& frames);

}  // namespace wakedb::testing
