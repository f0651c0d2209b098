#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "log/frame_reader.h"
#include "store/head.h"
#include "txn/catalog.h"

namespace wakedb::detail {

/// Throws ErrorCode::damaged for a fault in the log, and says what to do about it.
[[noreturn]] void report_damaged_log(std::string_view fault);
/// A message about damage, for a caller that has other advice to give.
std::string_view without_next_step(std::string_view message);

/// Reads a stretch of the log, trusting none of it, and checks all that needs no stored rows.
class LogWalk {
 public:
  /// Gives the catalog of a schema that was logged before the stretch.
  using EarlierCatalog = std::function<std::shared_ptr<const Catalog>(Revision)>;

  /// It goes from `start.end` to `end`. If that is not the start of the log, yet `start` has seen
  /// no record, the first one may be any. Without `earlier`, rows of such schemas are not checked.
  LogWalk(Segments& segments, const Head& start, Place end, EarlierCatalog earlier = {});

  /// Empty at the end. Throws ErrorCode::damaged, naming the revision and the place.
  std::optional<Frame> next();

  /// These are as of the last frame that was returned.
  const Head& head() const { return head_; }
  const Segment& segment() const { return *frames_.segment(); }

 private:
  /// Reports a failure of `check` as damage to the next revision.
  template <typename Check>
  void blame_log(const Check& check) const;
  void check_record(const Frame& frame);

  FrameReader frames_;
  Head head_;
  const Place end_;
  const bool starts_anywhere_;
  const EarlierCatalog earlier_;
  std::shared_ptr<const Catalog> catalog_;
};

/// Visits the frames of a stretch that a LogWalk has passed.
void for_each_frame(Segments& segments, Place from, Place to,
                    const std::function<void(const Frame&)>& visit);

/// Has `segments` map a stretch now, oldest first, so that a trim cannot take it away. False if a
/// part is missing or damaged.
bool hold_segments(Segments& segments, Place from, Place to);

}  // namespace wakedb::detail
