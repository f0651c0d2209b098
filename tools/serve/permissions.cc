#include "serve/permissions.h"

#include <endian.h>
#include <grp.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "program/descriptor.h"
#include "serve/user_namespace.h"

namespace wakedb::serve {
namespace {

/// The id in an entry for a user or a group that has none in this user namespace.
constexpr id_t undefined_id = static_cast<id_t>(ACL_UNDEFINED_ID);

struct AclEntry {
  unsigned tag;
  unsigned rights;
  id_t id;
};

/// The entries for the owning group, and for named users and groups.
std::vector<AclEntry> acl_of(const std::string& path, const struct stat& status) {
  constexpr const char* name = "system.posix_acl_access";
  std::string bytes;
  ssize_t size = ::getxattr(path.c_str(), name, nullptr, 0);
  if (size < 0 && (errno == ENODATA || errno == ENOTSUP)) {
    return {{ACL_GROUP, (status.st_mode & S_IRWXG) >> 3U, status.st_gid}};
  }
  if (size >= 0) {
    bytes.resize(XATTR_SIZE_MAX);
    size = ::getxattr(path.c_str(), name, bytes.data(), bytes.size());
  }
  if (size < 0) program::fail_to("read the access control list of " + path);

  std::vector<AclEntry> entries;
  posix_acl_xattr_entry stored{};
  for (std::size_t at = sizeof(posix_acl_xattr_header);
       at + sizeof stored <= static_cast<std::size_t>(size); at += sizeof stored) {
    std::memcpy(&stored, &bytes[at], sizeof stored);
    const unsigned tag = le16toh(stored.e_tag);
    const unsigned rights = le16toh(stored.e_perm);
    if (tag == ACL_GROUP_OBJ) entries.push_back({ACL_GROUP, rights, status.st_gid});
    if (tag == ACL_USER || tag == ACL_GROUP) entries.push_back({tag, rights, le32toh(stored.e_id)});
  }
  return entries;
}

}  // namespace

Account Account::of(uid_t user) {
  std::vector<char> text(64 << 10);
  passwd entry{};
  passwd* found = nullptr;
  if (::getpwuid_r(user, &entry, text.data(), text.size(), &found) != 0 || found == nullptr) {
    return {.user = user};
  }
  int count = NGROUPS_MAX;
  std::vector<gid_t> groups(NGROUPS_MAX);
  if (::getgrouplist(entry.pw_name, entry.pw_gid, groups.data(), &count) < 0) return {.user = user};
  groups.resize(static_cast<std::size_t>(count));
  return {.user = user, .groups = std::move(groups)};
}

bool has_right(const Account& account, Right right, const std::string& path) {
  struct stat status = {};
  if (::stat(path.c_str(), &status) != 0) program::fail_to("examine " + path);
  const auto grants = [&](unsigned rights) { return (rights & static_cast<unsigned>(right)) != 0; };
  if (account.user == status.st_uid) return grants(status.st_mode >> 6U);

  // With a list, the mode's bits for the group are the most that any of these entries gives.
  const unsigned mask = status.st_mode >> 3U;
  const std::vector<AclEntry> entries = acl_of(path, status);
  for (const AclEntry& entry : entries) {
    if (entry.tag == ACL_USER && entry.id == account.user) return grants(entry.rights & mask);
  }
  // A member of any listed group gets nothing from the bits for others, even if they give more.
  bool may_be_excluded = false;
  for (const AclEntry& entry : entries) {
    if (entry.tag != ACL_GROUP) continue;
    const bool is_known = account.groups && entry.id != undefined_id && is_certain_group(entry.id);
    if (is_known && std::ranges::count(*account.groups, entry.id) == 0) continue;
    if (!grants(entry.rights & mask)) {
      may_be_excluded = true;
    } else if (is_known) {
      return true;
    }
  }
  return !may_be_excluded && grants(status.st_mode);
}

}  // namespace wakedb::serve
