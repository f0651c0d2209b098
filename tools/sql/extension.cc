#include "sql/attach.h"

/// SQLite looks for this name in any file that it is told to load.
extern "C" int sqlite3_extension_init(sqlite3* connection, char** message,
                                      const sqlite3_api_routines* api) {
  return wakedb::sql::start_extension(connection, message, api);
}
