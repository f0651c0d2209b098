#include "verify/log_walk.h"

#include <fmt/format.h>

#include <algorithm>

#include "migrate/record_check.h"
#include "os/attempt.h"
#include "txn/follower.h"

namespace wakedb::detail {
namespace {

bool is_bookkeeping(std::string_view bytes) {
  flatbuffers::Verifier::Options bounds;
  bounds.max_tables = static_cast<std::uint32_t>(bytes.size());
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) return false;
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(),
                                 bounds);
  if (!verifier.VerifyBuffer<format::Bookkeeping>(nullptr)) return false;
  const auto* settings = bookkeeping_in(bytes).settings();
  return settings == nullptr ||
         std::all_of(settings->begin(), settings->end(), [](const format::Setting* setting) {
           const std::string_view key = view_of(setting->key());
           return !key.empty() && key.size() % 8 == 0 && space_of(key) >= spaces::consumers &&
                  space_of(key) < spaces::after_bookkeeping;
         });
}

}  // namespace

void report_damaged_log(std::string_view fault) {
  throw Error(ErrorCode::damaged, fmt::format("{}{}", without_next_step(fault), after_damaged_log));
}

std::string_view without_next_step(std::string_view message) {
  return message.substr(0, message.rfind("; run `wakedb "));
}

LogWalk::LogWalk(Segments& segments, const Head& start, Place end, EarlierCatalog earlier)
    : frames_(segments, start.end),
      head_(start),
      end_(end),
      starts_anywhere_(start.end > 0),
      earlier_(std::move(earlier)) {}

template <typename Check>
void LogWalk::blame_log(const Check& check) const {
  try {
    check();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::io || error.code() == ErrorCode::unsupported_format) throw;
    const std::string revision = head_.started() || !starts_anywhere_
                                     ? fmt::format("revision {}", head_.next_revision())
                                     : "the first revision that it keeps";
    report_damaged_log(fmt::format("the log is damaged at {}: {}", revision, error.what()));
  }
}

std::optional<Frame> LogWalk::next() {
  if (head_.end >= end_) return std::nullopt;
  std::optional<Frame> frame;
  blame_log([&] {
    frame = frames_.try_next();
    if (frame && (frame->bookkeeping.empty() || is_bookkeeping(frame->bookkeeping))) return;
    throw Error(
        ErrorCode::damaged,
        fmt::format("{} {}", frame_name(segment(), std::max(head_.end, segment().first_frame())),
                    frame ? "holds invalid positions, notes or settings" : "fails its checksum"));
  });
  if (!frame->record.empty()) check_record(*frame);
  head_ = head_after(head_, *frame);
  return frame;
}

void LogWalk::check_record(const Frame& frame) {
  blame_log([&] {
    const format::Record& record = checked_record(frame.record);
    // A pack is given the hash of each record, and only a pack may have one that has lost
    // something.
    if (frame.storage ? record.chain().value_or(hash(frame.record)) != frame.header.record_hash
                      : record.chain().has_value()) {
      throw Error(ErrorCode::damaged, "the record is not the one that the chain has");
    }
    if (head_.started() || !starts_anywhere_) check_follows(head_, record);
  });
  const format::Record& record = record_in(frame.record);
  if (!catalog_ && starts_anywhere_ && earlier_) {
    catalog_ = earlier_(head_.started() ? head_.schema_revision : record.schema_revision());
  }
  blame_log([&] {
    if (record.schema_change() == nullptr) {
      if (catalog_) check_changes(record, *catalog_);
    } else if (catalog_ ? catalog_->revision() < record.revision() : record.revision() == 0) {
      catalog_ = checked_catalog(record, catalog_.get());
    }
  });
}

void for_each_frame(Segments& segments, Place from, Place to,
                    const std::function<void(const Frame&)>& visit) {
  Revision next = 0;
  for (FrameReader frames(segments, from); frames.place() < to;) {
    const Frame frame = frames.skim(next);
    if (!frame.record.empty()) next = record_in(frame.record).revision() + 1;
    visit(frame);
  }
}

bool hold_segments(Segments& segments, Place from, Place to) {
  return attempt([&] {
    for (std::size_t held = 0; from <= to && held < Segments::max_mapped; ++held) {
      from = segments.containing(from)->end;
    }
  });
}

}  // namespace wakedb::detail
