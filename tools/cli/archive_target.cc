#include "archive_target.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <future>
#include <sstream>
#include <utility>

#include "notice.h"
#include "program/run_process.h"

namespace wakedb::cli {
namespace {

constexpr std::chrono::seconds slow_call(20);

/// Whether it failed as a crypt remote does on a file that is cut short or changed.
bool failed_to_decrypt(const program::RunResult& result) {
  constexpr std::array complaints = {"too short to be encrypted", "not an encrypted file",
                                     "truncated block header", "failed to authenticate decrypted",
                                     "unexpected EOF"};
  return result.exit_code != 0 && std::ranges::any_of(complaints, [&](const char* complaint) {
           return result.err.find(complaint) != std::string::npos;
         });
}

/// Runs the rclone program once for each call.
class RcloneStore final : public ArchiveStore {
 public:
  RcloneStore(std::string_view command, std::string folder)
      : command_(command), program_(program::check_runnable("rclone")), folder_(std::move(folder)) {
    if (!folder_.ends_with(':') && !folder_.ends_with('/')) folder_ += '/';
  }

  std::vector<std::string> list() override {
    std::istringstream lines(output_of(run({"lsf", "--files-only", "--", folder_})));
    std::vector<std::string> names;
    for (std::string name; std::getline(lines, name);) names.push_back(name);
    return names;
  }

  std::optional<std::string> get(const std::string& name) override {
    const std::vector<std::string> cat{"cat", "--", folder_ + name};
    program::RunResult result = run(cat);
    if (failed_to_decrypt(result)) {
      // A broken connection can look the same, but not twice at one place while the remote answers.
      list();
      const std::size_t reached = std::exchange(result, run(cat)).out.size();
      if (failed_to_decrypt(result) && result.out.size() == reached) return std::nullopt;
    }
    // A bucket takes a missing file for an empty folder. No file of an archive is empty.
    std::string bytes = output_of(std::move(result));
    return bytes.empty() ? std::nullopt : std::optional(std::move(bytes));
  }

  void put(const std::string& name, std::string_view bytes) override {
    // Below the cutoff, rclone holds the file in memory and sends it in one request.
    check(run({"rcat", "--streaming-upload-cutoff", fmt::format("{}B", bytes.size() + 1), "--",
               folder_ + name},
              bytes));
  }

  void remove(const std::vector<std::string>& names) override {
    check(run({"delete", "--files-from-raw", "-", "--", folder_},
              fmt::format("{}\n", fmt::join(names, "\n"))));
  }

  /// Object stores have a file once they answer, but rclone syncs nothing on a local disk or over
  /// SFTP. Linux writes such a file out within about 35 seconds.
  std::chrono::seconds time_to_settle() const override { return std::chrono::minutes(1); }

 private:
  program::RunResult run(const std::vector<std::string>& words, std::string_view input = {}) const {
    // Where the remote is a local disk, the mask keeps the files private.
    std::vector<std::string> command{"/bin/sh", "-c", R"(umask 077 && exec "$0" "$@")", program_};
    command.insert(command.end(), words.begin(), words.end());
    auto running = std::async(std::launch::async, [&] {
      return program::run_process(command, {.input = input,
                                            .timeout = std::chrono::minutes(10),
                                            .max_output_bytes = std::size_t{1} << 30});
    });
    // By itself, rclone tries for minutes before it says that it cannot reach a remote.
    if (running.wait_for(slow_call) == std::future_status::timeout) {
      notice(command_, fmt::format("rclone has been waiting for {} for {} s, and is still trying",
                                   folder_, slow_call.count()));
    }
    return running.get();
  }

  /// Empty if rclone's exit code says that the folder or the file was not found.
  static std::string output_of(program::RunResult result) {
    if (result.exit_code == 3 || result.exit_code == 4) return {};
    check(result);
    return std::move(result.out);
  }

  static void check(const program::RunResult& result) {
    if (result.exit_code == 0) return;
    std::string text = result.describe();
    std::ranges::replace(text, '\n', ' ');
    throw Error(ErrorCode::io, "rclone " + text);
  }

  std::string command_;
  std::string program_;
  std::string folder_;
};

/// A remote that is taken for a directory would leave the backup on the machine that it is for.
void check_meant_as_directory(const std::string& target) {
  if (target.find(':') < target.find('/')) {
    throw UsageError(
        fmt::format("write rclone:{0} for a remote of rclone's, or ./{0} for a directory", target));
  }
  if (std::error_code ignored; std::filesystem::is_regular_file(target, ignored)) {
    throw UsageError(
        fmt::format("{} is a file, and an archive is a directory. To load a backup's "
                    "stream, run: wakedb restore - NEW < FILE",
                    target));
  }
}

}  // namespace

std::unique_ptr<ArchiveStore> open_target(std::string_view command, const std::string& target) {
  constexpr std::string_view scheme = "rclone:";
  if (target.empty() || target == "-" ||
      (!target.starts_with(scheme) && target.find("://") != std::string::npos)) {
    throw UsageError("an archive is a directory, or rclone:REMOTE:PATH");
  }
  if (!target.starts_with(scheme)) {
    check_meant_as_directory(target);
    return directory_store(target);
  }
  if (target.find(':', scheme.size()) == std::string::npos) {
    throw UsageError("a target of rclone's is written rclone:REMOTE:PATH");
  }
  return std::make_unique<RcloneStore>(command, target.substr(scheme.size()));
}

}  // namespace wakedb::cli
