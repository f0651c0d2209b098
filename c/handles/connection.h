#pragma once

#include <wakedb/database.h>

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "handles/alarm.h"
#include "handles/errand.h"
#include "values/tables.h"

namespace wakedb::c {

class Handle;

/// One opening of a database, which all the handles that came from it share. Any thread may call
/// it.
class Connection {
 public:
  using Place = std::list<std::weak_ptr<Handle>>::iterator;

  static std::shared_ptr<Connection> make(Database database, std::optional<Schema> schema,
                                          bool shared_threads);

  const Database& database() const { return database_; }
  const std::string& path() const { return path_; }
  /// The one that the program opened it with.
  const std::optional<Schema>& schema() const { return schema_; }
  bool has_shared_threads() const { return shared_threads_; }
  Tables& tables() const { return *tables_; }
  Alarm& alarm() { return alarm_; }
  Runners& runners() { return runners_; }

  /// Empty once it is closed.
  std::optional<Place> adopt(std::weak_ptr<Handle> handle);
  void disown(Place place);

  bool is_closed() const { return closed_.stop_requested(); }
  std::stop_token closed_token() const { return closed_.get_token(); }
  /// Adopts no more, and returns the handles that are left to close.
  std::vector<std::shared_ptr<Handle>> seal();

 private:
  Connection(Database database, std::optional<Schema> schema, bool shared_threads);

  const Database database_;
  const std::string path_;
  const std::optional<Schema> schema_;
  const bool shared_threads_;
  const std::shared_ptr<Tables> tables_ = std::make_shared<Tables>();
  std::mutex mutex_;
  std::list<std::weak_ptr<Handle>> handles_;
  std::stop_source closed_;
  Alarm alarm_;
  Runners runners_;
};

/// Runs `work` on a thread of its own, which nobody waits for.
void in_background(std::function<void()> work);

}  // namespace wakedb::c
