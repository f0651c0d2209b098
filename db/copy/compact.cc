#include <wakedb/admin.h>

#include "copy/tables_copy.h"
#include "copy/tables_replacement.h"
#include "verify/entry_names.h"

namespace wakedb {

Compacted compact(const std::string& path, const AdminOptions& options) try {
  using namespace detail;
  TablesReplacement replacement(path, options.database, TablesReplacement::Condition::sound);
  const Location& location = replacement.location();
  const auto file_bytes = [&] {
    return location.files.status(location / names::tables).value_or(FileStatus()).size;
  };
  Compacted result{.bytes_before = file_bytes()};
  Meter meter(options.progress);
  const auto fill = [&](const Checkpoint& tables, Meter& stage) {
    const Place packed = replacement.directory().control().packed;
    HeldDatabase source(path, options.database);
    report_any_damaged_entry(source);
    copy_entries(source, tables, packed, stage, 0.9, [&] { replacement.hold_new_log(); });
  };
  result.revision = replacement.run(fill, meter).revision;
  result.bytes_after = file_bytes();
  meter.finish();
  return result;
} catch (const Error& error) {
  detail::rethrow_with_way_to_room(
      error,
      "free some space, or discard old history with `wakedb trim`, and run `wakedb compact` again");
}

}  // namespace wakedb
