#include "store/page_check.h"

#include <fmt/format.h>
#include <wakedb/limits.h>

#include "store/checkpoint.h"
#include "store/lmdb_environment.h"
#include "store/meta_pages.h"

namespace wakedb::detail {
namespace {

/// Checks all the entries of one version.
class EntryWalk {
 public:
  EntryWalk(const Pages& version, std::uint64_t database_id)
      : version_(version), database_id_(database_id), claimed_(version.count()) {}

  std::optional<DamagedEntry> run() {
    const Tree& tree = version_.meta().main;
    version_.walk(tree, KeyKind::bytes, claimed_, [this](std::uint64_t leaf, const Bounds& bounds) {
      check_leaf(version_.page(leaf, 0), bounds);
    });
    if (entries_ != tree.entries) version_.report_meta("its count of stored values is wrong");
    return std::move(damaged_);
  }

 private:
  /// The order of a damaged key is not held against the page, so that the entry can be named.
  void check_leaf(const Page& leaf, const Bounds& bounds) {
    leaf.check_layout();
    entries_ += leaf.size();
    std::string_view previous;
    for (std::size_t index = 0; index < leaf.size(); ++index) {
      version_.claim(leaf.overflow(index), claimed_);
      const std::string_view key = leaf.key(index);
      const std::string_view value = leaf.value(index);
      if (key.empty()) leaf.report("a key has the wrong length");
      if (read_stored(key, value, database_id_)) {
        if (key <= previous || key < bounds.low || (!bounds.high.empty() && key >= bounds.high)) {
          leaf.report("its keys are out of order");
        }
        previous = key;
      } else if (!damaged_) {
        damaged_ = {std::string(key), std::string(value.substr(0, limits::row_bytes)),
                    static_cast<std::uint64_t>(key.data() - version_.start())};
      }
    }
  }

  const Pages& version_;
  const std::uint64_t database_id_;
  PageSet claimed_;
  std::uint64_t entries_ = 0;
  std::optional<DamagedEntry> damaged_;
};

}  // namespace

std::optional<DamagedEntry> check_pages(const std::string& path, Options options) {
  options.read_only = true;
  std::optional<Directory> directory(std::in_place, path, options);
  const Location location = directory->location();
  const std::string tables = location / names::tables;
  const auto file = location.files.open(tables, FileSystem::Access::read);
  if (!file) report_damaged_tables(fmt::format("{} is missing", tables));
  // If this process has the file open, it read these and the free pages earlier.
  read_meta_pages(*file, tables);
  const auto freeze = directory->take_freeze();
  const auto environment = LmdbEnvironment::share(location, tables, options, freeze != nullptr);
  directory.reset();

  const PinnedVersion version(environment, PinnedVersion::Reading::afresh);
  const PageReading pages(version.pages());
  auto damaged = EntryWalk(version.pages(), location.database_id).run();
  pages.confirm();
  return damaged;
}

}  // namespace wakedb::detail
