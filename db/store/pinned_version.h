#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "store/head.h"
#include "store/pages.h"

struct MDB_txn;

namespace wakedb::detail {

class LmdbEnvironment;
class LookupCache;

/// What a process knows of one version of the tables' file. All its readers share this.
struct KnownVersion {
  std::unique_ptr<const Pages> pages;
  /// It holds addresses in the same mapping.
  std::shared_ptr<LookupCache> cache;

  /// The first reader looks these up, and then sets `has_head`.
  mutable std::mutex head_mutex;
  mutable std::atomic<bool> has_head = false;
  mutable Head head;
  mutable Place reach = 0;
};

/// The newest version of the tables' file. It holds one of LMDB's read transactions, but only to
/// keep the version's pages from being reused.
class PinnedVersion {
 public:
  /// Whether to read the meta page and the list of free pages, even if this process has before.
  enum class Reading { once, afresh };

  explicit PinnedVersion(std::shared_ptr<LmdbEnvironment> shared, Reading reading = Reading::once);

  const KnownVersion& known() const { return *version_; }
  const Pages& pages() const { return *version_->pages; }
  LookupCache& cache() const { return *version_->cache; }
  LmdbEnvironment& environment() const { return *txn_.get_deleter().environment; }

 private:
  struct EndRead {
    void operator()(MDB_txn* txn) const;
    std::shared_ptr<LmdbEnvironment> environment;
  };

  std::unique_ptr<MDB_txn, EndRead> txn_;
  std::shared_ptr<const KnownVersion> version_;
};

}  // namespace wakedb::detail
