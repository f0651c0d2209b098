#include "sql/collations.h"

#include "sql/virtual_table.h"

namespace wakedb::sql {
namespace {

std::string_view text_at(const void* bytes, int size) {
  return {static_cast<const char*>(bytes), static_cast<std::size_t>(size)};
}

int compare_digits(void*, int left_size, const void* left, int right_size, const void* right) {
  if (left_size != right_size) return left_size - right_size;
  return text_at(left, left_size).compare(text_at(right, right_size));
}

int compare_times(void* owner, int left_size, const void* left, int right_size,
                  const void* right) noexcept {
  const std::shared_ptr<View> view =
      (*static_cast<std::shared_ptr<Session>*>(owner))->current_view();
  const auto place_of = [&view](std::string_view text) {
    const std::optional<Time> time = view ? view->time_in(text) : parse_time(text);
    return std::pair(time.value_or(Time::max()), time ? "" : text);
  };
  const auto order = place_of(text_at(left, left_size)) <=> place_of(text_at(right, right_size));
  return std::is_lt(order) ? -1 : std::is_gt(order) ? 1 : 0;
}

}  // namespace

void add_collations(sqlite3* connection, const std::shared_ptr<Session>& session) {
  check_sqlite(connection, sqlite3_create_collation(connection, digits_collation, SQLITE_UTF8,
                                                    nullptr, compare_digits));
  auto owner = std::make_unique<std::shared_ptr<Session>>(session);
  const auto destroy = [](void* owned) { delete static_cast<std::shared_ptr<Session>*>(owned); };
  check_sqlite(connection, sqlite3_create_collation_v2(connection, time_collation, SQLITE_UTF8,
                                                       owner.get(), compare_times, destroy));
  // Unlike its other calls, this one takes the pointer over only if it succeeds.
  std::ignore = owner.release();
}

}  // namespace wakedb::sql
