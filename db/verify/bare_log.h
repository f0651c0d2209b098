#pragma once

#include <functional>
#include <optional>
#include <string>

#include "log/log_pin.h"
#include "log/recovery.h"
#include "os/meter.h"
#include "verify/log_walk.h"

namespace wakedb::detail {

/// Building tables from a log folds after about this much of it. The overlay of small rows takes
/// several times their log, beside the pages that a fold keeps on the heap.
inline constexpr std::uint64_t bulk_fold_bytes = std::uint64_t{8} << 20;

/// How far the tables show that the log was synced, or 0 if they cannot be read.
Place synced_according_to_tables(const std::string& path, const Options& options);

/// A database's log, read without its tables, and so even if it will not open.
class BareLog {
 public:
  /// `directory` still holds the gate, and need not outlive this. The log was synced to `synced`.
  BareLog(const Directory& directory, Place synced);

  /// What reading all of it shows.
  struct Survey {
    /// After the last good frame.
    Head head;
    /// What follows that, if it is not the end or a torn tail. Damage below the floor is none.
    std::optional<std::string> damage;
  };
  /// Checks the frames that are there, as one stage of `meter`, and shows `visit` each head.
  Survey survey(Meter& meter, double share, const std::function<void(const Head&)>& visit = {});
  /// Whether nothing was trimmed, has expired or was erased, as far as the survey went.
  bool has_all_history(const Survey& survey) const {
    return survey.head.floor == 0 && !overtaken_ && !has_holes_;
  }
  /// Throws ErrorCode::damaged unless the survey found revision 0.
  void require_beginning(const Survey& survey) const;

  /// The highest revision of any whole record, even beyond damage.
  Revision last_revision_seen();

  Segments& segments() { return segments_; }
  const Location& location() const { return location_; }

 private:
  Place first_place() const;
  Survey walk_from(Place start, Meter& meter, const std::function<void(const Head&)>& visit);

  const Location location_;
  const LogPin pin_{location_};
  Segments segments_;
  Place start_;
  LogEnd end_;
  /// A trim removed segments after the end was taken, so a survey may not meet its frame.
  bool overtaken_ = false;
  bool has_holes_ = false;
};

}  // namespace wakedb::detail
