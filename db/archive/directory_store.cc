#include "archive/directory_store.h"

#include "os/attempt.h"

namespace wakedb {
namespace detail::archiving {
namespace {

class DirectoryStore final : public ArchiveStore {
 public:
  DirectoryStore(FileSystem& files, const std::string& path)
      : files_(files), folder_(absolute_path(path) + "/") {}

  std::vector<std::string> list() override {
    return files_.status(folder_) ? files_.list(folder_) : std::vector<std::string>();
  }

  std::optional<std::string> get(const std::string& name) override {
    const auto file = files_.open(folder_ + name, FileSystem::Access::read);
    if (!file) return std::nullopt;
    return file->read_start(file->size());
  }

  void put(const std::string& name, std::string_view bytes) override {
    if (!is_prepared_ || !files_.status(folder_)) prepare();
    const auto file = files_.create(folder_ + name, {});
    file->write_bytes(0, bytes);
    file->sync();
    files_.sync_directory(folder_);
  }

  void remove(const std::vector<std::string>& names) override {
    for (const std::string& name : names) files_.remove(folder_ + name);
    files_.sync_directory(folder_);
  }

 private:
  void prepare() {
    const auto sync_parent = [this] { files_.sync_directory(folder_ + ".."); };
    if (files_.status(folder_)) {
      // Whoever made it may not have synced its name. This user need not be allowed to.
      attempt(sync_parent);
    } else {
      files_.create_directory(folder_, {});
      sync_parent();
    }
    is_prepared_ = true;
  }

  FileSystem& files_;
  std::string folder_;
  bool is_prepared_ = false;
};

}  // namespace

std::unique_ptr<ArchiveStore> directory_store_on(FileSystem& files, const std::string& path) {
  return std::make_unique<DirectoryStore>(files, path);
}

}  // namespace detail::archiving

std::unique_ptr<ArchiveStore> directory_store(const std::string& path) {
  return detail::archiving::directory_store_on(detail::FileSystem::system(), path);
}

}  // namespace wakedb
