#include "store/mapped_tables.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "os/bytes.h"
#include "os/control.h"
#include "os/system_error.h"
#include "store/checkpoint.h"
#include "store/free_pages.h"
#include "store/write_guard.h"

namespace wakedb::detail {
namespace {

std::uint64_t fingerprint_of(const Pages& version) {
  return hash(bytes_of(version.meta()), version.excluded().fingerprint());
}

}  // namespace

MappedTables::MappedTables(std::string path)
    : path_(std::move(path)),
      file_(FileSystem::system().open(path_, FileSystem::Access::read)),
      seekable_(Descriptor::open(path_, O_RDONLY)) {
  if (!file_ || !seekable_) throw_system_error(ENOENT, "open", path_);
  if (file_->size() > 0) check_meta_pages();
}

void MappedTables::check_length() const {
  const std::uint64_t seen = seen_bytes_;
  const off_t bytes = ::lseek(seekable_.number(), 0, SEEK_END);
  if (bytes < 0) throw_system_error(errno, "examine", path_);
  if (static_cast<std::uint64_t>(bytes) < seen) {
    report_damaged_tables(
        fmt::format("{} is damaged: it was cut to {} of its {} bytes", path_, bytes, seen));
  }
}

MetaPages MappedTables::check_meta_pages() const {
  const MetaPages pages = read_meta_pages(*file_, path_);
  page_bytes_ = pages[0].free.page_bytes;
  raise_to(seen_bytes_, 2 * page_bytes_);
  return pages;
}

std::vector<Mapping> MappedTables::watch_lmdb_mapping(std::uint64_t bytes) const {
  return MappingWatch::others_like(file_->map(1), bytes, ending_for_cut_tables(path_));
}

std::shared_ptr<const KnownVersion> MappedTables::known_version(std::uint64_t id) const {
  const std::lock_guard guard(mutex_);
  return newest_ && newest_->pages->meta().transaction == id ? newest_ : nullptr;
}

MetaPage MappedTables::copy_meta_page(std::uint64_t id) const {
  const std::uint64_t offset = id % 2 * page_bytes_;
  std::string content = file_->read_start(offset + sizeof(MetaPage));
  return from_bytes<MetaPage>(content.erase(0, offset));
}

std::shared_ptr<const KnownVersion> MappedTables::learn_version(std::uint64_t id,
                                                                const MetaPage& meta) {
  check_meta_page(path_, meta, id % 2, file_->size());
  if (meta.transaction != id || meta.free.page_bytes != page_bytes_) {
    report_damaged_page(path_, id % 2, "it is not the one that other handles have seen");
  }
  const std::uint64_t bytes = (meta.last_page + 1) * page_bytes_;
  raise_to(seen_bytes_, bytes);

  std::unique_lock guard(mutex_);
  if (mapped_bytes_ < bytes) {
    // A new mapping must fault its pages in again, so it leaves room to grow.
    const std::uint64_t longer = bytes + bytes / 2;
    Mapping mapping = file_->map(longer);
    watch_ = std::make_shared<MappingWatch>(mapping, longer, ending_for_cut_tables(path_),
                                            seekable_.number());
    mapping_ = std::move(mapping);
    mapped_bytes_ = longer;
    cache_ = nullptr;
  }
  const std::size_t capacity = LookupCache::capacity_for(meta.main.entries);
  if (!cache_ || cache_->capacity() < capacity) cache_ = std::make_shared<LookupCache>(capacity);
  auto pages = std::make_unique<Pages>(path_, mapping_, bytes, meta, watch_);
  auto cache = cache_;
  guard.unlock();

  const PageReading reading(*pages);
  pages->exclude(read_free_pages(*pages));
  reading.confirm();
  auto version = std::make_shared<KnownVersion>();
  version->pages = std::move(pages);
  version->cache = std::move(cache);
  guard.lock();
  if (!newest_ || newest_->pages->meta().transaction <= id) newest_ = version;
  return version;
}

std::shared_ptr<const KnownVersion> MappedTables::version_to_change(std::uint64_t id) {
  // LMDB will read the list from the file, so what this process read earlier is no proof.
  auto version = learn_version(id, check_meta_pages()[id % 2]);
  const std::uint64_t fingerprint = fingerprint_of(*version->pages);
  const PageReading reading(*version->pages);
  if (trusted_fingerprint_ != fingerprint) check_free_pages_are_unused(*version->pages);
  reading.confirm();
  trusted_fingerprint_ = fingerprint;
  return version;
}

void MappedTables::trust_version(std::uint64_t id) {
  trusted_fingerprint_ = fingerprint_of(*learn_version(id, copy_meta_page(id))->pages);
}

}  // namespace wakedb::detail
