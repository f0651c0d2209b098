#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace wakedb::program {

/// Values by name.
using Settings = std::map<std::string, std::string, std::less<>>;

/// Reads lines of `name = value`. Blank lines are skipped, as are comments, which begin with a `#`
/// that starts the line or follows a space. A value may be in quotes, which keep its spaces and
/// `#`. In a name, case does not matter and `_` is the same as `-`; the result uses the spelling in
/// `names`. Throws Error, naming the line, for any other line and for an unknown or repeated name.
/// A name such as `launch.*` admits any ending, which is kept as it is written.
Settings parse_settings(std::string_view text, const std::vector<std::string_view>& names);

/// Follows a settings file while this object lives. There may be only one at a time.
///
/// The file is read again on SIGHUP, and when its content has changed and then stayed the same for
/// a second, so that a file that is still being written is not taken. What becomes of each reading
/// goes to the activity log.
class SettingsFile {
 public:
  /// Puts settings into force, or throws and changes nothing, so that the old ones stay.
  using Apply = std::function<void(const Settings&)>;

  /// Calls `apply` once before it returns, and throws Error if that or the reading fails. Later
  /// calls come one at a time from a thread of its own. The names must outlive this object.
  SettingsFile(std::string path, std::vector<std::string_view> names, Apply apply);
  ~SettingsFile();
  SettingsFile(const SettingsFile&) = delete;
  SettingsFile& operator=(const SettingsFile&) = delete;

 private:
  void watch(std::stop_token stop, std::string first_text) const;

  std::string path_;
  std::vector<std::string_view> names_;
  Apply apply_;
  std::jthread watcher_;
};

}  // namespace wakedb::program
