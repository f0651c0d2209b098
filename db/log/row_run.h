#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "log/pack_format.h"
#include "log/record.h"

// A run is a stretch of one row's life, in a pack:
//
//     created, link, image, { link, image }...
//
// Each link names the change that made the image after it, with its revision counted from the link
// before. So one change's after image is the next one's before image, and is stored once. An image
// is its size, and then either 0 and its bytes, or how far back a whole image is and the difference
// from that. Any image is thus two small reads away, whatever lies between them.
namespace wakedb::detail {

class RunBuilder {
 public:
  /// Begins with the before image of `change`.
  explicit RunBuilder(const format::Change& change);

  /// Whether `change`, which links to the last one that was added, may follow it.
  bool goes_on_with(const format::Change& change) const;
  /// Adds its after image, and returns the offset of its before image.
  std::uint32_t add(const format::Change& change, Link link, std::string& scratch);

  const std::string& bytes() const { return bytes_; }

 private:
  void add_image(std::string_view image, std::string& scratch);

  std::string bytes_;
  Revision created_;
  Revision last_revision_;
  std::uint64_t last_hash_ = 0;
  std::uint32_t last_offset_ = 0;
  std::uint32_t base_offset_ = 0;
  std::uint32_t base_bytes_ = 0;
  std::uint32_t versions_ = 0;
  std::uint32_t versions_on_base_ = 0;
};

/// An image in a run. All that reads one throws BadPackBytes.
struct RunImage {
  static RunImage at(std::string_view run, std::size_t offset);
  /// The one after it.
  RunImage next(std::string_view run) const;
  /// `image` has `size` bytes.
  void copy_to(std::span<char> image) const;

  std::size_t size = 0;
  std::string_view whole = {};
  /// Empty if it is `whole` itself.
  std::string_view delta = {};
  /// The offset of what follows it.
  std::size_t end = 0;
};

/// One version of a row. It has no image if the row did not exist, or was erased.
struct PastVersion {
  std::string image;
  Revision created = 0;
  Link made_by;
  Link replaced_by;
};

/// The version that was current at `revision`, or else the first of the run. The run must have a
/// later change.
PastVersion version_in_run(std::string_view run, Revision revision);

}  // namespace wakedb::detail
