#pragma once

#include <map>
#include <string>

namespace wakedb::bench {

/// What one run measured, by the names that Google Benchmark shows as counters.
using Figures = std::map<std::string, double>;

/// The names that both runs and the report use.
namespace figure {
inline constexpr const char* rate = "items_per_second";
inline constexpr const char* cpu = "cpu_us_per_item";
inline constexpr const char* p50 = "p50_us";
inline constexpr const char* p99 = "p99_us";
inline constexpr const char* p999 = "p99.9_us";
inline constexpr const char* worst = "worst_us";
inline constexpr const char* heap = "peak_heap_mib";
inline constexpr const char* kept_bytes = "kept_bytes";
inline constexpr const char* packed_bytes = "packed_bytes";
inline constexpr const char* written_bytes = "written_bytes";
inline constexpr const char* open_time = "open_ms";
inline constexpr const char* past_get = "past_get_us";
inline constexpr const char* history_entry = "history_entry_us";
inline constexpr const char* replay_rate = "replayed_per_second";
}  // namespace figure

}  // namespace wakedb::bench
