#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "log/frame.h"
#include "log/pack_format.h"
#include "log/row_run.h"
#include "os/directory.h"

struct ZSTD_CCtx_s;
struct ZSTD_CDict_s;

namespace wakedb::detail {

/// Writes a pack, with bounded memory however much it is given. It needs no schema: a change's link
/// says which run it goes on. See PackReader for the layout of frames.
class PackWriter {
 public:
  /// Creates the file anew. `next_revision` is that of the first record from `start` on.
  PackWriter(const Location& location, std::string path, Place start, Revision next_revision);
  /// Removes a file that was not finished.
  ~PackWriter();
  PackWriter(const PackWriter&) = delete;
  PackWriter& operator=(const PackWriter&) = delete;

  /// Places must rise. `chain` is the record's link in the chain, if there is a record.
  void add(Place place, const Payload& payload, std::uint64_t chain);

  /// For the fields that the frames do not tell.
  PackSummary& summary() { return summary_; }
  /// About what the file would take if it were finished now.
  std::uint64_t expected_bytes() const;

  /// Syncs the file, and makes sure that it reads back as it was given.
  void finish(Place end);

 private:
  using Dictionary = std::unique_ptr<ZSTD_CDict_s, std::size_t (*)(ZSTD_CDict_s*)>;

  struct LinkHash {
    std::size_t operator()(Link link) const { return link.revision * 1021 + link.ordinal; }
  };

  void add_record(std::string_view bytes, std::uint64_t chain);
  RunPlace add_to_run(const format::Change& change, Link link);
  void note_short_lived(const format::Change& change, Revision revision);
  void write_frames();
  void write_runs();
  /// Makes `body_` a block of runs from the `first` on, and returns how many it took.
  std::size_t lay_out_runs(std::size_t first, std::size_t least_bytes);
  /// Null if none is worthwhile. Otherwise it sets how large the first block must be.
  Dictionary choose_dictionary(std::size_t& first_bytes);
  /// The result lives in `scratch_`.
  std::string_view compress(std::string_view bytes, const ZSTD_CDict_s* dictionary);
  PackBlock write_block(std::string_view bytes, const ZSTD_CDict_s* dictionary = nullptr);
  void read_back() const;

  const Location& location_;
  const std::string path_;
  std::unique_ptr<File> file_;
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> compressor_;
  std::uint64_t file_bytes_ = sizeof(FileHeader) + sizeof(PackHeader);
  std::uint64_t synced_bytes_ = 0;
  PackSummary summary_;
  std::string frame_index_;
  std::string run_index_;
  std::map<std::uint64_t, ShortSpan> short_spans_;
  /// Of all that was added.
  std::uint64_t content_hash_ = 0;
  bool has_record_ = false;
  bool is_finished_ = false;

  /// The frame block that is being filled.
  std::string frames_;
  Place first_place_ = 0;
  Place last_place_ = 0;
  Revision last_revision_in_block_ = 0;

  /// The runs that are not written yet, and which of them each last change is in.
  std::deque<RunBuilder> runs_;
  std::unordered_map<Link, std::uint32_t, LinkHash> run_ends_;
  std::uint32_t first_run_ = 0;
  std::uint64_t held_bytes_ = 0;

  // These only save allocations.
  std::string body_;
  std::string scratch_;
  std::vector<std::pair<std::string_view, std::uint64_t>> images_;
};

}  // namespace wakedb::detail
