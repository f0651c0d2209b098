#pragma once

#include <functional>
#include <memory>
#include <string>

#include "os/file_system.h"

namespace wakedb::testing {

/// The real file system, with a hook around each write and sync that can fail, hold or skip it.
/// Set the hooks before the database uses it.
class HookedFiles final : public detail::FileSystem {
 public:
  struct Call {
    const std::string& path;
    /// For a write, the bytes that it covers.
    std::uint64_t offset;
    std::uint64_t bytes;
    /// Makes the real call.
    const std::function<void()>& proceed;
  };
  using Hook = std::function<void(const Call&)>;

  Hook on_write = [](const Call& call) { call.proceed(); };
  Hook on_sync = on_write;
  Hook on_replace = on_write;
  /// Runs before a file is read or mapped.
  std::function<void(const std::string& path)> before_read = [](const std::string&) {};
  std::function<void(const std::string& path)> before_directory_sync = before_read;
  /// Runs in place of starting a sync early, which promises nothing.
  std::function<void(const std::string& path)> on_start_sync = before_read;
  /// If false, may_write() refuses every path.
  bool may_write_anything = true;

  std::unique_ptr<detail::File> open(const std::string& path, Access access) override {
    return wrap(real_.open(path, access), path);
  }
  std::unique_ptr<detail::File> create(const std::string& path,
                                       const detail::Permissions& permissions) override {
    return wrap(real_.create(path, permissions), path);
  }
  void rename(const std::string& from, const std::string& to) override { real_.rename(from, to); }
  void replace(const std::string& from, const std::string& to) override {
    on_replace({to, 0, 0, [&] { real_.replace(from, to); }});
  }
  void exchange(const std::string& one, const std::string& other) override {
    on_replace({one, 0, 0, [&] { real_.exchange(one, other); }});
  }
  void remove(const std::string& path) override { real_.remove(path); }
  void create_directory(const std::string& path, const detail::Permissions& permissions) override {
    real_.create_directory(path, permissions);
  }
  void sync_directory(const std::string& path) override {
    before_directory_sync(path);
    real_.sync_directory(path);
  }
  std::vector<std::string> list(const std::string& directory) override {
    return real_.list(directory);
  }
  std::optional<detail::FileStatus> status(const std::string& path) override {
    return real_.status(path);
  }
  bool may_write(const std::string& path) override {
    return may_write_anything && real_.may_write(path);
  }

 private:
  class HookedFile final : public detail::File {
   public:
    HookedFile(const HookedFiles& files, std::unique_ptr<File> real, std::string path)
        : files_(files), real_(std::move(real)), path_(std::move(path)) {}

    void write(std::uint64_t offset, std::span<const std::string_view> parts) override {
      std::uint64_t bytes = 0;
      for (const std::string_view part : parts) bytes += part.size();
      files_.on_write({path_, offset, bytes, [&] { real_->write(offset, parts); }});
    }
    void sync() override {
      files_.on_sync({path_, 0, 0, [&] { real_->sync(); }});
    }
    void start_sync(std::uint64_t, std::uint64_t) override { files_.on_start_sync(path_); }
    bool allocate(std::uint64_t bytes) override {
      const std::uint64_t before = size();
      bool is_done = false;
      files_.on_write({path_, before, bytes - before, [&] { is_done = real_->allocate(bytes); }});
      return is_done;
    }
    std::uint64_t size() const override { return real_->size(); }
    std::string read_start(std::size_t bytes) const override {
      files_.before_read(path_);
      return real_->read_start(bytes);
    }
    detail::Mapping map(std::size_t bytes) const override {
      files_.before_read(path_);
      return real_->map(bytes);
    }

   private:
    const HookedFiles& files_;
    std::unique_ptr<File> real_;
    std::string path_;
  };

  std::unique_ptr<detail::File> wrap(std::unique_ptr<detail::File> file, const std::string& path) {
    return file ? std::make_unique<HookedFile>(*this, std::move(file), path) : nullptr;
  }

  detail::FileSystem& real_ = detail::FileSystem::system();
};

}  // namespace wakedb::testing
