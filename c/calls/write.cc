#include <wakedb/detail/c_bridge.h>
#include <wakedb/json.h>

#include <utility>

#include "calls/readers.h"
#include "handles/patience.h"
#include "values/arguments.h"

namespace wakedb::c {
namespace {

TxnInfo info_of(const wakedb_txn_info& given) {
  TxnInfo info{.type = text_or_empty(given.type),
               .actor = text_or_empty(given.actor != nullptr ? given.actor : Callback::actor()),
               .reason = text_or_empty(given.reason)};
  if (given.has_index) info.index = given.index;
  return info;
}

void put_row(WriteTxn& txn, const Row& row, Revision expected) {
  expected == WAKEDB_ANY_REVISION ? txn.put(row) : txn.put_if(expected, row);
}

bool erase_row(WriteTxn& txn, const TableDef& table, const KeyRef& key, Revision expected) {
  return expected == WAKEDB_ANY_REVISION ? txn.erase(table, key)
                                         : txn.erase_if(expected, table, key);
}

bool patch_row(WriteTxn& txn, const TableDef& table, const KeyRef& key, std::string_view json,
               Revision expected) {
  const std::optional<Row> stored = txn.get(table, key);
  // With no row to erase, this only checks what was expected.
  if (!stored) return erase_row(txn, table, key, expected);
  const RowBuffer patched = patch_from_json({&table, stored->bytes}, json);
  put_row(txn, patched.row(), expected);
  return true;
}

}  // namespace

TxnHandle::TxnHandle(std::shared_ptr<Connection> connection, const TxnInfo& info)
    : ReaderHandle(std::move(connection), "transaction"),
      write_(std::make_unique<detail::OpenWrite>(database(), info)) {
  claim();
}

void TxnHandle::claim() {
  if (!connection()->has_shared_threads()) write_->claim();
}

void TxnHandle::check_cursors_may_read() const {
  check_open();
  if (!write_) throw Refusal(WAKEDB_CLOSED, "this transaction has ended");
}

ReaderHandle::Access TxnHandle::access() {
  std::unique_lock lock(mutex());
  check_cursors_may_read();
  claim();
  return {std::move(lock), &write_->txn()};
}

std::unique_ptr<detail::OpenWrite> TxnHandle::take() {
  const Access held = access();
  // This thread may stop waiting for the commit, and begin another transaction.
  write_->disclaim();
  return std::move(write_);
}

void TxnHandle::interrupt() {
  Handle::interrupt();
  const std::lock_guard lock(mutex());
  if (write_) write_->disclaim();
}

void TxnHandle::shut() {
  std::unique_lock lock(mutex());
  const std::unique_ptr<detail::OpenWrite> write = std::move(write_);
  lock.unlock();
  if (write) write->abort();
}

wakedb_code TxnHandle::commit(wakedb_txn* txn, std::int64_t timeout_us, const wakedb_stop* stop,
                              wakedb_committed* committed, wakedb_error** error,
                              const std::function<Committer(const TxnHandle&)>& prepare) {
  wakedb_committed unwanted{};
  return guarded(committed != nullptr ? committed : &unwanted, error, [&] {
    auto& handle = handle_of<TxnHandle>(txn);
    const Deadline deadline = deadline_of(timeout_us, stop);
    const auto start = [&](const Handle&) {
      std::shared_ptr<detail::OpenWrite> write = handle.take();
      Committer committer = prepare(handle);
      // Passing such a commit to another thread would double its time.
      const Deadline limit = write->commits_at_once() ? Deadline(Clock::system(), {}) : deadline;
      handle.committing_.run(
          handle.connection()->runners(), limit,
          [self = handle.shared_from_this(), &handle, write = std::move(write),
           committer = std::move(committer)] { handle.commit_ = committer(*write); });
    };
    // How a commit ended can still be learned once the handle is closed.
    if (handle.committing_.was_left_unfinished()) {
      handle.committing_.resume(deadline);
    } else {
      with<TxnHandle>(txn, start);
    }
    return wakedb_committed{handle.commit_.revision, handle.commit_.changes};
  });
}

}  // namespace wakedb::c

using namespace wakedb;
using namespace wakedb::c;

wakedb_code wakedb_begin(wakedb_db* db, const wakedb_txn_info* info, int64_t timeout_us,
                         wakedb_stop* stop, wakedb_txn** txn, wakedb_error** error) {
  return call<DatabaseHandle>(db, txn, error, [&](const Handle& handle) {
    const TxnInfo description = info_of(sized(info, &wakedb_txn_info::index));
    return Patience(&handle, timeout_us, stop).while_locking([&] {
      return publish<wakedb_txn, TxnHandle>(handle.connection(), description);
    });
  });
}

wakedb_code wakedb_put(wakedb_txn* txn, const wakedb_table* table, const void* row, size_t size,
                       uint32_t flags, uint64_t expected, wakedb_error** error) {
  return call<TxnHandle>(txn, error, [&](TxnHandle& handle) {
    constexpr std::uint32_t known_flags = WAKEDB_JSON | WAKEDB_INSERT | WAKEDB_REDACTED;
    if ((flags & ~known_flags) != 0) refuse_argument("flags", "has a bit that is unknown");
    const bool inserts = (flags & WAKEDB_INSERT) != 0;
    if (inserts && expected != WAKEDB_ANY_REVISION) {
      refuse_argument("expected", "must be WAKEDB_ANY_REVISION with WAKEDB_INSERT");
    }
    Row given{.table = &definition_of(table),
              .bytes = view_of(row, size, "row"),
              .redacted = (flags & WAKEDB_REDACTED) != 0};
    std::optional<RowBuffer> parsed;
    if ((flags & WAKEDB_JSON) != 0) {
      given.bytes = parsed.emplace(row_from_json(*given.table, given.bytes)).row().bytes;
    }
    handle.write([&](WriteTxn& to) { inserts ? to.insert(given) : put_row(to, given, expected); });
  });
}

wakedb_code wakedb_patch(wakedb_txn* txn, const wakedb_table* table, const wakedb_value* key,
                         size_t key_parts, const char* json, uint64_t expected, bool* found,
                         wakedb_error** error) {
  bool unwanted = false;
  return call<TxnHandle>(txn, found != nullptr ? found : &unwanted, error, [&](TxnHandle& handle) {
    return handle.write([&](WriteTxn& to) {
      return patch_row(to, definition_of(table), values_of(key, key_parts, "key"),
                       required(json, "json"), expected);
    });
  });
}

wakedb_code wakedb_erase(wakedb_txn* txn, const wakedb_table* table, const wakedb_value* key,
                         size_t key_parts, uint64_t expected, bool* found, wakedb_error** error) {
  bool unwanted = false;
  return call<TxnHandle>(txn, found != nullptr ? found : &unwanted, error, [&](TxnHandle& handle) {
    return handle.write([&](WriteTxn& to) {
      return erase_row(to, definition_of(table), values_of(key, key_parts, "key"), expected);
    });
  });
}

wakedb_code wakedb_describe(wakedb_txn* txn, const char* type, const char* reason,
                            wakedb_error** error) {
  return call<TxnHandle>(txn, error, [&](TxnHandle& handle) {
    handle.write([&](WriteTxn& to) {
      if (type != nullptr) to.set_type(type);
      if (reason != nullptr) to.set_reason(reason);
    });
  });
}

wakedb_code wakedb_commit(wakedb_txn* txn, int64_t timeout_us, wakedb_stop* stop,
                          wakedb_committed* committed, wakedb_error** error) {
  return TxnHandle::commit(txn, timeout_us, stop, committed, error,
                           [](const Handle&) { return &detail::OpenWrite::commit; });
}

wakedb_code wakedb_abort(wakedb_txn* txn, wakedb_error** error) {
  return guarded(error, [&] { any_handle_of<TxnHandle>(txn).close(); });
}
