#include "txn/filing.h"

#include <algorithm>
#include <ranges>

#include "os/attempt.h"
#include "store/key_file_writer.h"

namespace wakedb::detail {

void file_the_log(Follower& follower, Syncer& syncer, const Merging& merging) {
  Segments& log = follower.segments();
  Control& control = *log.control();
  Place filed = control.filed;
  StoreView view = follower.end_generation(control.written);
  const Place end = view.place;
  Place begin = std::max(view.overlay->filed(), view.checkpoint->head().end);
  view.checkpoint = nullptr;
  if (begin == end || begin < merging.from) return;

  // As in counting by twos, a file is written again only with about as much again of newer log.
  for (const auto& file : view.overlay->files) {
    const bool is_small = 2 * (file->end() - file->begin()) <= 3 * (end - begin);
    if (!is_small || file->begin() < merging.from || end - file->begin() > merging.most_bytes)
      break;
    begin = file->begin();
  }
  // A key file must never be ahead of the log on disk.
  syncer.sync_through(end);
  write_key_file(log, *view.overlay, begin, end);
  // If this fails, an earlier file was found damaged meanwhile.
  if (control.filed.compare_exchange_strong(filed, end)) {
    remove_key_files(log, [&](Place other) { return other > begin && other != end; });
  }
  // Frees the generations here, rather than in the way of a writer.
  follower.view_at(end);
}

std::shared_ptr<const KeyFile> find_last_key_file(Segments& log, Place folded) {
  const std::vector<Place> ends = KeyFile::list(log);
  for (const Place end : std::views::reverse(ends)) {
    if (end <= folded) break;
    std::shared_ptr<const KeyFile> found;
    attempt([&] {
      const KeyFiles files = open_key_files(log, folded, end);
      // Otherwise each command in turn would meet the same damage.
      if (!std::ranges::all_of(files, &KeyFile::is_whole)) return;
      const Head head = files.front()->head();
      // A copy that was made with `cp`, or a log that was mended, may not have all that it covers.
      FrameReader frames(log, std::max(head.record_place, folded));
      bool is_same = head.record_place < folded || frames.next(0).header.record_hash == head.chain;
      while (is_same && frames.place() < end) is_same = frames.next(0).record.empty();
      if (is_same && frames.place() == end) found = files.front();
    });
    if (found) return found;
  }
  return nullptr;
}

}  // namespace wakedb::detail
