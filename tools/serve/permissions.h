#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace wakedb::serve {

struct Account {
  /// Finds the user's groups in the system's user database.
  static Account of(uid_t user);

  uid_t user = 0;
  /// Empty if they are not known. The user then gets only what any choice of groups would get.
  std::optional<std::vector<gid_t>> groups = {};
};

/// The values are those of a mode's bits.
enum class Right : unsigned { search = 1, read = 4 };

/// Whether the mode and the access control list of one file or directory give that right to a user
/// other than root. The kernel checks only for the calling process, so this follows the rules in
/// acl(5). Throws std::system_error if the file cannot be examined.
bool has_right(const Account& account, Right right, const std::string& path);

}  // namespace wakedb::serve
