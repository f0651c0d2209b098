#pragma once

namespace wakedb::testing {

#ifdef __has_feature
#define WAKEDB_HAS_FEATURE(name) __has_feature(name)
#else
#define WAKEDB_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_THREAD__) || WAKEDB_HAS_FEATURE(thread_sanitizer)
inline constexpr bool thread_sanitized = true;
#else
inline constexpr bool thread_sanitized = false;
#endif

/// A sanitizer replaces the allocator and reserves terabytes, so memory cannot be capped or
/// measured.
#if defined(__SANITIZE_ADDRESS__) || WAKEDB_HAS_FEATURE(address_sanitizer)
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = thread_sanitized;
#endif

}  // namespace wakedb::testing
