#pragma once

#include <string_view>

namespace wakedb::fuzz {

/// Lays `input` out as the segments of a log, and requires that recovery finds the end, or the
/// damage, that docs/format.md says it should. Returns whether it found an end.
///
/// "NEXTFILE" starts another segment. A frame header whose checksum reads "HEADER.." is given the
/// right one, and one that reads "WHOLE..." also the right hashes of what follows it.
bool try_segments(std::string_view input);

}  // namespace wakedb::fuzz
