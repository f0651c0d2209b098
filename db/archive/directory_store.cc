#include <wakedb/archive.h>

#include "os/file_system.h"

namespace wakedb {
namespace {

class DirectoryStore final : public ArchiveStore {
 public:
  explicit DirectoryStore(const std::string& path) : folder_(detail::absolute_path(path) + "/") {}

  std::vector<std::string> list() override {
    return files_.status(folder_) ? files_.list(folder_) : std::vector<std::string>();
  }

  std::optional<std::string> get(const std::string& name) override {
    const auto file = files_.open(folder_ + name, detail::FileSystem::Access::read);
    if (!file) return std::nullopt;
    return file->read_start(file->size());
  }

  void put(const std::string& name, std::string_view bytes) override {
    if (!files_.status(folder_)) {
      files_.create_directory(folder_, {});
      files_.sync_directory(folder_ + "..");
    }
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
  detail::FileSystem& files_ = detail::FileSystem::system();
  std::string folder_;
};

}  // namespace

std::unique_ptr<ArchiveStore> directory_store(const std::string& path) {
  return std::make_unique<DirectoryStore>(path);
}

}  // namespace wakedb
