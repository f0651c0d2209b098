#include "store/pinned_version.h"

#include "store/lmdb_environment.h"

namespace wakedb::detail {

void PinnedVersion::EndRead::operator()(MDB_txn* txn) const { environment->end_read(txn); }

PinnedVersion::PinnedVersion(std::shared_ptr<LmdbEnvironment> shared, Reading reading)
    : txn_(nullptr, {std::move(shared)}) {
  MappedTables& tables = environment().tables();
  txn_.reset(environment().begin_read());
  while (true) {
    const std::uint64_t id = mdb_txn_id(txn_.get());
    if (reading == Reading::once) version_ = tables.known_version(id);
    if (version_) return;
    // Without its lock file, LMDB has only the ids in the meta pages to choose by.
    if (environment().frozen()) tables.check_meta_pages();
    // The second commit from here overwrites this meta page. It had not begun if the first is still
    // not there once the page has been copied.
    const MetaPage meta = tables.copy_meta_page(id);
    txn_.reset();
    txn_.reset(environment().begin_read());
    if (mdb_txn_id(txn_.get()) != id) continue;
    version_ = tables.learn_version(id, meta);
    return;
  }
}

}  // namespace wakedb::detail
