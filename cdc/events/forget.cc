#include <wakedb/detail/erasure.h>
#include <wakedb/forget.h>

namespace wakedb {

Forgotten forget(const Database& database, TableRef table,
                 const std::vector<std::vector<Value>>& keys, const ForgetOptions& options) {
  return detail::erase_past(database, table, keys, options);
}

}  // namespace wakedb
