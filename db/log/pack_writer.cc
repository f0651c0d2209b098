#include "log/pack_writer.h"

#include <fmt/format.h>
#include <zstd.h>

#include <algorithm>
#include <new>

#include "log/pack_reader.h"
#include "log/segment.h"
#include "os/attempt.h"

namespace wakedb::detail {
namespace {

// Finding one change inflates a block of each kind. Text needs the larger window.
constexpr std::size_t frame_block_bytes = std::size_t{32} << 10;
constexpr std::size_t run_block_bytes = std::size_t{64} << 10;
constexpr std::size_t most_dictionary_bytes = std::size_t{1} << 20;
/// What a run takes in memory besides its bytes: its builder, its entry among the ends, and the
/// spare room of its string.
constexpr std::uint64_t run_overhead_bytes = 320;

std::uint64_t hash_after(std::uint64_t before, Place place, const Payload& payload,
                         std::uint64_t chain) {
  return hash(payload.record, hash(payload.bookkeeping, before + place) + chain);
}

}  // namespace

PackWriter::PackWriter(const Location& location, std::string path, Place start,
                       Revision next_revision)
    : location_(location),
      path_(std::move(path)),
      compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx),
      summary_{
          .start = start, .first_revision = next_revision, .last_revision = next_revision - 1} {
  if (!compressor_) throw std::bad_alloc();
  location.files.remove(path_);
  file_ = location.files.create(path_, location.permissions);
}

PackWriter::~PackWriter() {
  if (!is_finished_) attempt([this] { location_.files.remove(path_); });
}

void PackWriter::add(Place place, const Payload& payload, std::uint64_t chain) {
  if (payload.record.empty()) chain = 0;
  content_hash_ = hash_after(content_hash_, place, payload, chain);
  ++summary_.items;
  if (frames_.empty()) first_place_ = last_place_ = place;
  append_number(frames_, place - std::exchange(last_place_, place));
  body_.clear();
  append_counted(body_, payload.bookkeeping);
  if (payload.record.empty()) {
    append_number(frames_, 0);
  } else {
    const format::Record& record = record_in(payload.record);
    if (!std::exchange(has_record_, true)) summary_.first_revision = first_revision_of(record);
    const Revision revision = summary_.last_revision = record.revision();
    append_number(frames_, 1 + revision - std::exchange(last_revision_in_block_, revision));
    add_record(payload.record, chain);
  }
  append_counted(frames_, body_);
  if (frames_.size() >= frame_block_bytes) write_frames();
  if (held_bytes_ >= pack_section_bytes) write_runs();
}

void PackWriter::add_record(std::string_view bytes, std::uint64_t chain) {
  const format::Record& record = record_in(bytes);
  images_.clear();
  for_each_change_in(record, [&](const format::Change& change, Link link) {
    ++summary_.items;
    note_short_lived(change, link.revision);
    const std::uint64_t which = std::uint64_t{2} * link.ordinal;
    if (change.before() != nullptr) images_.emplace_back(view_of(change.before()), which);
    if (change.after() != nullptr) images_.emplace_back(view_of(change.after()), which + 1);
  });
  std::ranges::sort(images_, {}, [](const auto& image) { return image.first.data(); });
  // A record that another program made may share bytes between images, and is then kept as it is.
  const auto overlap = [](const auto& first, const auto& second) {
    return first.first.data() + first.first.size() + sizeof(std::uint32_t) > second.first.data();
  };
  if (std::ranges::adjacent_find(images_, overlap) != images_.end()) images_.clear();

  body_ += bytes_of(chain);
  append_number(body_, bytes.size());
  append_number(body_, images_.empty() ? 0 : record.changes()->size() * sizeof(RunPlace));
  if (!images_.empty()) {
    for_each_change_in(record, [&](const format::Change& change, Link link) {
      body_ += bytes_of(has_image(change) ? add_to_run(change, link) : RunPlace());
    });
  }
  const char* done = bytes.data();
  std::uint64_t last = 0;
  for (const auto& [image, which] : images_) {
    append_counted(body_, {done, image.data()});
    append_number(body_, which >= last ? 2 * (which - last) : 2 * (last - which) - 1);
    done = image.data() + image.size();
    last = which;
  }
  append_counted(body_, {done, bytes.data() + bytes.size()});
}

RunPlace PackWriter::add_to_run(const format::Change& change, Link link) {
  auto end = run_ends_.extract(link_before(change));
  const bool goes_on = end && runs_[end.mapped()].goes_on_with(change);
  const auto number = goes_on ? end.mapped() : static_cast<std::uint32_t>(runs_.size());
  RunBuilder& run = goes_on ? runs_[number] : runs_.emplace_back(change);
  const std::size_t before = goes_on ? run.bytes().size() : 0;
  const RunPlace place{first_run_ + number, run.add(change, link, scratch_)};
  summary_.run_bytes += run.bytes().size() - before;
  held_bytes_ += run.bytes().size() - before + (goes_on ? 0 : run_overhead_bytes);
  if (end) {
    end.key() = link;
    end.mapped() = number;
    run_ends_.insert(std::move(end));
  } else {
    run_ends_.emplace(link, number);
  }
  return place;
}

void PackWriter::note_short_lived(const format::Change& change, Revision revision) {
  if (!change.short_lived() || change.fate() == format::Fate::expired) return;
  const std::uint64_t table = change.table_id();
  short_spans_.try_emplace(table, ShortSpan{table, revision, revision}).first->second.last =
      revision;
}

std::uint64_t PackWriter::expected_bytes() const { return file_bytes_ + held_bytes_ / 2; }

void PackWriter::write_frames() {
  PackBlock block = write_block(frames_);
  block.first = first_place_;
  block.mark = summary_.last_revision;
  frame_index_ += bytes_of(block);
  frames_.clear();
  last_revision_in_block_ = 0;
}

void PackWriter::write_runs() {
  const std::uint64_t section = run_index_.size() / sizeof(PackBlock);
  std::size_t first_bytes = run_block_bytes;
  const Dictionary dictionary = choose_dictionary(first_bytes);
  for (bool is_first = true; !runs_.empty(); is_first = false) {
    const std::size_t count = lay_out_runs(0, is_first ? first_bytes : run_block_bytes);
    runs_.erase(runs_.begin(), runs_.begin() + static_cast<std::ptrdiff_t>(count));
    PackBlock block = write_block(body_, is_first ? nullptr : dictionary.get());
    block.first = std::exchange(first_run_, first_run_ + static_cast<std::uint32_t>(count));
    block.mark = section;
    run_index_ += bytes_of(block);
  }
  run_ends_.clear();
  held_bytes_ = 0;
}

std::size_t PackWriter::lay_out_runs(std::size_t first, std::size_t least_bytes) {
  std::size_t end = first;
  for (std::size_t bytes = 0; end < runs_.size() && bytes < least_bytes; ++end) {
    bytes += runs_[end].bytes().size();
  }
  body_.clear();
  auto offset = static_cast<std::uint32_t>((end - first + 1) * sizeof(std::uint32_t));
  body_ += bytes_of(offset);
  for (std::size_t i = first; i < end; ++i) {
    body_ += bytes_of(offset += static_cast<std::uint32_t>(runs_[i].bytes().size()));
  }
  for (std::size_t i = first; i < end; ++i) body_ += runs_[i].bytes();
  return end - first;
}

// Rows that lie in different blocks may have much in common, such as a certificate or a template.
// The first block can then be made large, to be the dictionary of the others. Every read must
// inflate that too, so it has to save a good deal.
PackWriter::Dictionary PackWriter::choose_dictionary(std::size_t& first_bytes) {
  Dictionary dictionary(nullptr, ZSTD_freeCDict);
  const std::size_t bytes = std::min<std::size_t>(held_bytes_ / 8, most_dictionary_bytes);
  if (bytes < 2 * run_block_bytes) return dictionary;
  const std::size_t count = lay_out_runs(0, bytes);
  dictionary.reset(ZSTD_createCDict(body_.data(), body_.size(), ZSTD_CLEVEL_DEFAULT));
  lay_out_runs((count + runs_.size()) / 2, run_block_bytes);
  const std::size_t plain = compress(body_, nullptr).size();
  if (dictionary && 4 * compress(body_, dictionary.get()).size() < 3 * plain) {
    first_bytes = bytes;
  } else {
    dictionary.reset();
  }
  return dictionary;
}

std::string_view PackWriter::compress(std::string_view bytes, const ZSTD_CDict* dictionary) {
  scratch_.resize(ZSTD_compressBound(bytes.size()));
  const std::size_t size =
      dictionary != nullptr
          ? ZSTD_compress_usingCDict(compressor_.get(), scratch_.data(), scratch_.size(),
                                     bytes.data(), bytes.size(), dictionary)
          : ZSTD_compressCCtx(compressor_.get(), scratch_.data(), scratch_.size(), bytes.data(),
                              bytes.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) {
    throw Error(ErrorCode::io,
                fmt::format("cannot compress {}: {}", path_, ZSTD_getErrorName(size)));
  }
  return {scratch_.data(), size};
}

PackBlock PackWriter::write_block(std::string_view bytes, const ZSTD_CDict* dictionary) {
  const std::string_view stored = compress(bytes, dictionary);
  file_->write_bytes(file_bytes_, stored);
  const PackBlock block{.offset = std::exchange(file_bytes_, file_bytes_ + stored.size()),
                        .hash = hash(stored),
                        .stored_bytes = static_cast<std::uint32_t>(stored.size()),
                        .bytes = static_cast<std::uint32_t>(bytes.size()),
                        .has_dictionary = dictionary != nullptr ? 1U : 0U};
  if (file_bytes_ - synced_bytes_ >= background_step_bytes) {
    file_->sync();
    synced_bytes_ = file_bytes_;
  }
  return block;
}

void PackWriter::finish(Place end) {
  add(end - sizeof(std::uint64_t), {.kind = FrameKind::seal}, 0);
  if (!frames_.empty()) write_frames();
  write_runs();
  summary_.end = end;
  std::string index = frame_index_ + run_index_;
  for (const auto& [table, span] : short_spans_) index += bytes_of(span);
  PackHeader header{0, summary_, frame_index_.size() / sizeof(PackBlock),
                    run_index_.size() / sizeof(PackBlock), short_spans_.size()};
  header.checksum = checksum_of(header, index);
  file_->write_bytes(file_bytes_, index);
  file_bytes_ += index.size();
  const FileHeader first = FileHeader::make(FileKind::pack, location_.database_id, file_bytes_);
  file_->write(0, std::array{bytes_of(first), bytes_of(header)});
  file_->sync();
  read_back();
  is_finished_ = true;
}

// The files that it replaces are the only other copy.
void PackWriter::read_back() const {
  const auto file = location_.files.open(path_, FileSystem::Access::read);
  // If this fails, its own error names the cause.
  const Mapping content = file ? file->map(file_bytes_) : nullptr;
  std::uint64_t found = 0;
  const bool is_readable =
      content && attempt([&] {
        PackReader frames(std::make_shared<const Pack>(path_, content, file_bytes_, nullptr));
        frames.seek(summary_.start);
        for (Place place = summary_.start; place < summary_.end;) {
          const Frame frame = frames.next();
          found = hash_after(found, frame.place, frame, frame.header.record_hash);
          place = frame.end;
        }
      });
  if (is_readable && found == content_hash_) return;
  throw Error(ErrorCode::io,
              fmt::format("{} does not read back as it was written, so it was not used", path_));
}

}  // namespace wakedb::detail
