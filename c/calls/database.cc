#include <wakedb/consumer.h>
#include <wakedb/detail/c_bridge.h>
#include <wakedb/detail/services.h>
#include <wakedb/version.h>

#include <algorithm>

#include "calls/readers.h"
#include "handles/patience.h"
#include "values/arguments.h"

namespace wakedb::c {
namespace {

Options options_of(const wakedb_options& given, std::shared_ptr<Context> context) {
  Options options;
  options.read_only = given.read_only;
  options.create = !given.no_create;
  options.migrate = given.migrate;
  options.allow_drop = given.allow_drop;
  options.migration_actor = text_or_empty(given.migration_actor);
  if (given.durability == WAKEDB_BUFFERED) {
    options.durability = Durability::buffered;
  } else if (given.durability != WAKEDB_SYNCED) {
    refuse_argument("durability", "is unknown");
  }
  if (given.lock_timeout_us > 0) options.lock_timeout = duration_of(given.lock_timeout_us);
  set_unless_zero(options.permissions, given.permissions);
  set_unless_zero(options.max_snapshots, given.max_snapshots);
  set_unless_zero(options.max_unfolded_bytes, given.max_unfolded_bytes);
  set_unless_zero(options.max_unpacked_bytes, given.max_unpacked_bytes);
  set_unless_zero(options.segment_bytes, given.segment_bytes);
  set_unless_zero(options.max_table_bytes, given.max_table_bytes);
  if (given.on_error == nullptr) return options;
  options.on_error = [tell = given.on_error,
                      context = std::move(context)](const BackgroundError& failure) {
    const Face<wakedb_error> error{.value = {failure.code ? code_of(*failure.code) : WAKEDB_FAILED,
                                             failure.message.c_str(), 0}};
    const Callback callback;
    tell(context->pointer(), std::string(to_string(failure.task)).c_str(), &error.value);
  };
  return options;
}

std::optional<Schema> schema_of(const char* text, const wakedb_options& options) {
  if (options.schema_file == nullptr) {
    return text != nullptr ? std::optional(Schema::parse(text)) : std::nullopt;
  }
  if (text != nullptr) refuse_argument("schema_text", "may not be given together with schema_file");
  return Schema::load(options.schema_file, strings_of(options.include_directories));
}

}  // namespace

void DatabaseHandle::interrupt() {
  for (const auto& handle : connection()->seal()) handle->Handle::interrupt();
}

void DatabaseHandle::shut() {
  auto handles = connection()->seal();
  std::ranges::partition(handles, &Handle::holds_writer);
  for (const auto& handle : handles) {
    // Their failures have gone to on_error, or else will show in the database's last sync.
    if (handle.get() != this) guarded(nullptr, [&] { handle->finish(); });
  }
  detail::close_beside_own_write(database());
}

void DatabaseHandle::sync(const Deadline& deadline) {
  try {
    // Calls that are repeated while the disk hangs must not each leave a thread behind.
    syncing_.resume(deadline);
  } catch (const Error&) {
    syncing_.forget();
    throw;
  }
  syncing_.run(connection()->runners(), deadline,
               [held = connection()] { held->database().sync(); });
}

Database database_of(wakedb_db* db) {
  try {
    return with<DatabaseHandle>(db, [](const Handle& handle) { return handle.database(); });
  } catch (const Refusal& closed) {
    throw Error(ErrorCode::misuse, closed.what());
  }
}

bool is_in_own_write(const void* handle) {
  const Handle& held = any_handle_of<Handle>(handle);
  return !held.inherited() && detail::is_in_own_write(held.database());
}

bool may_wait_to_free(const void* handle) {
  const Handle& held = any_handle_of<Handle>(handle);
  const bool keeps_database_open = held.connection().use_count() == 1;
  return (held.shuts_slowly() || keeps_database_open) && !held.inherited() &&
         !Callback::is_running();
}

}  // namespace wakedb::c

using namespace wakedb;
using namespace wakedb::c;

const char* wakedb_version(void) { return WAKEDB_VERSION; }

wakedb_code wakedb_open(const char* path, const char* schema_text, const wakedb_options* options,
                        int64_t timeout_us, wakedb_stop* stop, wakedb_db** db,
                        wakedb_error** error) {
  return guarded(error, [&] {
    if (db != nullptr) *db = nullptr;
    const auto given = sized(options, &wakedb_options::context);
    const Options wanted =
        options_of(given, std::make_shared<Context>(given.context, given.release));
    required(db, "the place for the result");
    required(path, "path");
    std::optional<Schema> schema = schema_of(schema_text, given);
    Database database = Patience(nullptr, timeout_us, stop).while_locking([&] {
      return schema ? Database::open(path, *schema, wanted) : Database::open(path, wanted);
    });
    *db = publish<wakedb_db, DatabaseHandle>(
        Connection::make(std::move(database), std::move(schema), given.shared_threads));
  });
}

wakedb_code wakedb_sync(wakedb_db* db, int64_t timeout_us, wakedb_stop* stop,
                        wakedb_error** error) {
  return call<DatabaseHandle>(
      db, error, [&](DatabaseHandle& handle) { handle.sync(deadline_of(timeout_us, stop)); });
}

wakedb_code wakedb_wait_past(wakedb_db* db, uint64_t seen, int64_t timeout_us, wakedb_stop* stop,
                             wakedb_error** error) {
  return call<DatabaseHandle>(db, error, [&](const Handle& handle) {
    const Patience patience(&handle, timeout_us, stop);
    if (!handle.database().wait_past(seen, patience.rest())) patience.give_up();
  });
}

wakedb_code wakedb_wait_for_consumer(wakedb_db* db, const char* name, uint64_t revision,
                                     int64_t timeout_us, wakedb_stop* stop, wakedb_error** error) {
  return call<DatabaseHandle>(db, error, [&](const Handle& handle) {
    const Patience patience(&handle, timeout_us, stop);
    if (!wait_for_consumer(handle.database(), required(name, "name"), revision, patience.rest())) {
      patience.give_up();
    }
  });
}

wakedb_code wakedb_drop_consumer(wakedb_db* db, const char* name, int64_t timeout_us,
                                 wakedb_stop* stop, bool* found, wakedb_error** error) {
  bool unwanted = false;
  return call<DatabaseHandle>(db, found != nullptr ? found : &unwanted, error,
                              [&](const Handle& handle) {
                                return Patience(&handle, timeout_us, stop).while_locking([&] {
                                  return drop_consumer(handle.database(), required(name, "name"));
                                });
                              });
}
