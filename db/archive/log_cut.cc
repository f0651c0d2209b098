#include "archive/log_cut.h"

#include <map>

#include "archive/run_frame.h"
#include "copy/owed_erasures.h"
#include "history/record_finder.h"
#include "log/frame_reader.h"
#include "log/record.h"
#include "txn/consumer_keys.h"
#include "txn/positions.h"

namespace wakedb::detail::archiving {
namespace {

constexpr std::size_t full_run_bytes = std::size_t{8} << 20;

/// The net effect of the frames of bookkeeping since a record. Unlike NetBookkeeping, it keeps a
/// key that came and went, since a base may have been taken in between.
class Tail {
 public:
  void add(std::string_view bookkeeping) {
    const format::Bookkeeping& logged = bookkeeping_in(bookkeeping);
    if (logged.index()) index_ = logged.index();
    if (logged.settings() == nullptr) return;
    for (const format::Setting* setting : *logged.settings()) {
      values_[std::string(view_of(setting->key()))] = optional_view_of(setting->value());
    }
  }

  void leave_out(const std::string& key) { values_.erase(key); }

  /// Returns it as one frame's bookkeeping, and starts anew.
  std::string take() {
    if (values_.empty() && !index_) return {};
    flatbuffers::FlatBufferBuilder builder;
    std::vector<flatbuffers::Offset<format::Setting>> settings;
    for (const auto& [key, value] : values_) {
      const auto bytes = add_optional_bytes(builder, value);
      settings.push_back(format::CreateSetting(builder, add_bytes(builder, key), bytes));
    }
    builder.Finish(format::CreateBookkeeping(builder, builder.CreateVector(settings), index_));
    *this = {};
    return std::string(view_of(builder));
  }

 private:
  std::map<std::string, std::optional<std::string>> values_;
  std::optional<std::uint64_t> index_;
};

std::optional<LogCut> read_cut(Engine& engine, const State& state, Position after,
                               std::string_view consumer) {
  const FoundRecord found = find_record(engine, state, after.revision, no_change);
  const Frame& start = found.frame();
  if (record_in(start.record).revision() != after.revision) return std::nullopt;
  check_chain(after, start.header.record_hash);
  LogCut cut{.tip = after};
  Tail tail;
  std::shared_ptr<const Catalog> catalog = state.catalog;
  for (FrameReader frames(engine.segments(), start.end);
       frames.place() < state.head.end && cut.content.size() < full_run_bytes;) {
    const Frame frame = frames.next(cut.tip.revision + 1);
    if (frame.record.empty()) {
      if (!frame.bookkeeping.empty()) tail.add(frame.bookkeeping);
      continue;
    }
    const format::Record& record = record_in(frame.record);
    if (record.chain() || record.erasure() != nullptr) return std::nullopt;
    if (record.previous_chain() != cut.tip.chain) {
      report_broken_chain(*frames.segment(), cut.tip.revision + 1);
    }
    if (catalog->revision() != record.schema_revision()) {
      catalog = engine.catalogs().at(state.view, record.schema_revision());
    }
    RunFrame::write(cut.content, tail.take(), frame, *catalog);
    cut.tip = {record.revision(), frame.header.record_hash};
  }
  tail.leave_out(position_key(consumer));
  tail.leave_out(note_key(consumer, archive_note));
  cut.tail = tail.take();
  return cut;
}

}  // namespace

std::optional<LogCut> cut_log(Engine& engine, const State& state, Position after,
                              std::string_view consumer) {
  try {
    return read_cut(engine, state, after, consumer);
  } catch (const Error& error) {
    // A trim that removes a file from under the reader looks like damage.
    const bool was_trimmed =
        error.code() == ErrorCode::trimmed ||
        (error.code() == ErrorCode::damaged && engine.control().floor > after.revision);
    if (!was_trimmed) throw;
    return std::nullopt;
  }
}

}  // namespace wakedb::detail::archiving
