#pragma once

#include <wakedb/database.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

// Continuous backup, and backups as streams. Any thread may make these calls, and failures throw
// Error. Those that have a `scratch` make one temporary copy of the database in that directory, or
// by default in the one that holds the database.
namespace wakedb {

/// Where an archive's files are kept: one flat folder. One thread at a time uses it. Failures must
/// throw ErrorCode::io, no_space or timed_out.
class ArchiveStore {
 public:
  virtual ~ArchiveStore() = default;

  /// It must show the effect of every call that has returned. Empty if the folder is missing.
  virtual std::vector<std::string> list() = 0;
  /// Empty if there is no such file.
  virtual std::optional<std::string> get(const std::string& name) = 0;
  /// Returns once the file is durable, or will be within time_to_settle(). No name is used twice,
  /// and a failure may leave a part.
  virtual void put(const std::string& name, std::string_view bytes) = 0;
  /// Some of them may be gone already.
  virtual void remove(const std::vector<std::string>& names) = 0;
  /// How long after a put a power cut could still lose the file. What it replaces is kept so long.
  virtual std::chrono::seconds time_to_settle() const { return {}; }
};

/// A store in a directory, which the first put creates. Only their owner can read its files.
std::unique_ptr<ArchiveStore> directory_store(const std::string& path);

/// Revisions of one line of history, each of which can be restored.
struct ArchivedRange {
  std::uint64_t line = 0;
  Revision first = 0;
  Revision last = 0;

  bool operator==(const ArchivedRange&) const = default;
};

struct ArchiveOptions {
  /// The consumer that holds the log back. Each archive of a database needs its own.
  std::string consumer = "archive";
  /// Goes on until `stop` is requested, and waits out failures of the store.
  bool follow = false;
  std::stop_token stop = {};
  /// Removes what is not needed to restore to any time within this age.
  std::optional<std::chrono::seconds> keep = {};
  /// Begins with a new base, so that the newest revisions depend on no earlier file.
  bool new_base = false;
  /// Starts a new line even in an archive that another database writes to, or starts anew where
  /// the consumer's archive is gone.
  bool take_over = false;
  std::string scratch = {};
  /// Is told, in a sentence, of what an operator should know.
  std::function<void(const std::string&)> on_notice = {};
};

struct Archived {
  std::uint64_t line = 0;
  Revision revision = 0;
  /// How many files were found to be lost. A new base has taken their place.
  std::uint64_t lost_files = 0;
};

/// Sends `store` what it lacks of the database, which must be open for writing. After a forget(),
/// it rewrites the files that hold those rows, in every line. Throws ErrorCode::busy if the
/// consumer is active, io if the archive that it wrote before is not in `store`, other_history if
/// the archive is another database's, and conflict if another writes to it meanwhile.
Archived archive(const Database& database, ArchiveStore& store, const ArchiveOptions& options = {});

/// Whether any of the database's consumers is an archive's.
bool has_archive(const Database& database);

/// What can be restored, oldest first. Throws ErrorCode::not_found if there is no archive.
std::vector<ArchivedRange> archived_ranges(ArchiveStore& store);

/// The same, after reading and checking every file. Throws ErrorCode::damaged, naming those that
/// are missing or damaged. It works beside an archiver.
std::vector<ArchivedRange> verify_archive(ArchiveStore& store);

struct RestoreOptions {
  /// By default the end of the line.
  std::optional<RevisionOrTime> to = {};
  /// By default the newest.
  std::optional<std::uint64_t> line = {};
  /// Lets the new database start a line in place of the one that writes to the archive now. Without
  /// this, archive() refuses it there, so that a trial restore can do no harm.
  bool take_over = false;
  std::string scratch = {};
};

/// Makes `target` the database as it was, as replay() would, and returns its revision. It works
/// beside an archiver. Throws ErrorCode::not_found or trimmed for a point that the archive does not
/// cover. If a file is missing or damaged and no others can stand in for it, it throws damaged,
/// naming the last earlier revision that does not need the file.
Revision restore(ArchiveStore& store, const std::string& target,
                 const RestoreOptions& options = {});

/// Writes what backup() would copy to a stream, compressed, and returns its revision.
Revision save_backup(const std::string& source, std::ostream& out, const std::string& scratch = {});

/// Makes `target` from such a stream, and reads no further than its end. Throws ErrorCode::damaged
/// if the stream is cut short or changed, and then makes nothing.
Revision load_backup(std::istream& in, const std::string& target, const std::string& scratch = {});

}  // namespace wakedb
