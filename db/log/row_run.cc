#include "log/row_run.h"

#include <wakedb/limits.h>

#include <utility>

#include "log/row_delta.h"
#include "os/hash.h"

namespace wakedb::detail {
namespace {

// A past read goes through a run from its start, and inflates the whole block that holds it.
constexpr std::uint32_t most_versions_in_run = 1024;
constexpr std::size_t most_run_bytes = std::size_t{64} << 10;

PackBytes run_from(std::string_view run, std::size_t offset) {
  PackBytes::require(offset <= run.size());
  return PackBytes(run.substr(offset));
}

}  // namespace

RunBuilder::RunBuilder(const format::Change& change)
    : created_(change.created()), last_revision_(change.previous_revision()) {
  append_number(bytes_, created_);
  append_number(bytes_, last_revision_);
  append_number(bytes_, change.previous_ordinal());
  std::string unused;
  add_image(view_of(change.before()), unused);
}

bool RunBuilder::goes_on_with(const format::Change& change) const {
  return change.before() != nullptr && change.created() == created_ &&
         versions_ < most_versions_in_run &&
         bytes_.size() < std::max<std::size_t>(most_run_bytes, std::size_t{8} * base_bytes_) &&
         hash(view_of(change.before())) == last_hash_;
}

std::uint32_t RunBuilder::add(const format::Change& change, Link link, std::string& scratch) {
  const std::uint32_t before = last_offset_;
  append_number(bytes_, link.revision - std::exchange(last_revision_, link.revision));
  append_number(bytes_, link.ordinal);
  add_image(view_of(change.after()), scratch);
  last_hash_ = hash(view_of(change.after()));
  ++versions_;
  return before;
}

void RunBuilder::add_image(std::string_view image, std::string& scratch) {
  last_offset_ = static_cast<std::uint32_t>(bytes_.size());
  append_number(bytes_, image.size());
  // Differences grow as a row drifts from its base. Once those so far have cost about as much as a
  // new base would, it is time for one. zstd finds what that has in common with the old.
  const std::size_t worthwhile_bytes =
      std::min(image.size() * 3 / 4, 4 * image.size() / ++versions_on_base_);
  if (base_bytes_ > 0 && !image.empty() &&
      encode_delta(RunImage::at(bytes_, base_offset_).whole, image, worthwhile_bytes, scratch)) {
    append_number(bytes_, last_offset_ - base_offset_);
    append_counted(bytes_, scratch);
    return;
  }
  append_number(bytes_, 0);
  bytes_ += image;
  base_offset_ = last_offset_;
  base_bytes_ = static_cast<std::uint32_t>(image.size());
  versions_on_base_ = 0;
}

RunImage RunImage::at(std::string_view run, std::size_t offset) {
  PackBytes bytes = run_from(run, offset);
  RunImage image{.size = bytes.number()};
  PackBytes::require(image.size <= limits::transaction_bytes);
  if (const std::uint64_t back = bytes.number(); back == 0) {
    image.whole = bytes.take(image.size);
  } else {
    image.delta = bytes.counted();
    PackBytes base = run_from(run, offset - back);
    const std::uint64_t base_bytes = base.number();
    PackBytes::require(base.number() == 0 && !image.delta.empty());
    image.whole = base.take(base_bytes);
  }
  image.end = run.size() - bytes.rest().size();
  return image;
}

RunImage RunImage::next(std::string_view run) const {
  PackBytes link = run_from(run, end);
  link.number();
  link.number();
  return at(run, run.size() - link.rest().size());
}

void RunImage::copy_to(std::span<char> image) const {
  if (delta.empty()) {
    whole.copy(image.data(), image.size());
  } else {
    apply_delta(whole, delta, image);
  }
}

PastVersion version_in_run(std::string_view run, Revision revision) {
  PackBytes bytes(run);
  PastVersion version;
  version.created = bytes.number();
  const auto read_link = [&] {
    return Link{version.made_by.revision + bytes.number(),
                static_cast<std::uint32_t>(bytes.number())};
  };
  RunImage image;
  Link link = read_link();
  do {
    version.made_by = link;
    image = RunImage::at(run, run.size() - bytes.rest().size());
    bytes = run_from(run, image.end);
    link = read_link();
  } while (link.revision <= revision);
  version.replaced_by = link;
  version.image.resize(image.size);
  image.copy_to(version.image);
  return version;
}

}  // namespace wakedb::detail
