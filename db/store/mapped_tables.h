#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "os/descriptor.h"
#include "os/file_system.h"
#include "store/lookup_cache.h"
#include "store/meta_pages.h"
#include "store/pinned_version.h"

namespace wakedb::detail {

/// This process's own view of the tables' file, through which it reads, and what it has found out
/// about the file. Any thread may call it. A fault throws ErrorCode::damaged.
class MappedTables {
 public:
  /// Makes sure that LMDB can safely open the file. It may be empty, for LMDB to begin.
  explicit MappedTables(std::string path);

  /// Makes sure that the file has all the pages that this process has seen. LMDB could not go on
  /// from touching one that was cut off.
  void check_length() const;
  MetaPages check_meta_pages() const;
  /// Watches LMDB's mapping of the file, which is told from others by its length.
  std::vector<Mapping> watch_lmdb_mapping(std::uint64_t bytes) const;

  /// Null unless that is the version which was learnt last.
  std::shared_ptr<const KnownVersion> known_version(std::uint64_t id) const;
  /// The meta page that the commit `id` wrote, unless a later one has. It is not checked.
  MetaPage copy_meta_page(std::uint64_t id) const;
  /// The caller keeps that version's pages from being reused.
  std::shared_ptr<const KnownVersion> learn_version(std::uint64_t id, const MetaPage& meta);

  /// The newest version, for the holder of LMDB's write lock. Its free pages are safe to reuse.
  std::shared_ptr<const KnownVersion> version_to_change(std::uint64_t id);
  /// The holder of that lock has just made the version `id` from one that the above gave.
  void trust_version(std::uint64_t id);

 private:
  const std::string path_;
  std::unique_ptr<File> file_;
  /// Each snapshot asks for the length, which a seek tells in a fraction of the time of a stat.
  Descriptor seekable_;
  mutable std::atomic<std::uint64_t> page_bytes_ = 0;
  mutable std::atomic<std::uint64_t> seen_bytes_ = 0;
  /// Of the last list of free pages that is known to name none in use.
  std::atomic<std::uint64_t> trusted_fingerprint_ = 0;

  mutable std::mutex mutex_;
  /// When the file outgrows it, a longer one is made. Each goes with the last version in it.
  Mapping mapping_;
  std::shared_ptr<const MappingWatch> watch_;
  std::uint64_t mapped_bytes_ = 0;
  std::shared_ptr<LookupCache> cache_;
  std::shared_ptr<const KnownVersion> newest_;
};

}  // namespace wakedb::detail
