#pragma once

#include <wakedb/position.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace wakedb::detail {

/// Tells the transactions that one writer made under its name from any others that carry that name.
/// Any thread may call it.
class OwnWrites : public std::enable_shared_from_this<OwnWrites> {
 public:
  /// Identifies a database, whichever handle or path leads to it.
  using DeviceAndInode = std::pair<std::uint64_t, std::uint64_t>;

  OwnWrites(DeviceAndInode database, std::string actor)
      : database_(std::move(database)), actor_(std::move(actor)) {}

  /// While it lives, what this thread commits under the name counts as the writer's own.
  class Scope {
   public:
    /// With null, nothing counts as anyone's own.
    explicit Scope(OwnWrites* writes);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    OwnWrites* const outer_;
  };

  /// That of this thread's innermost Scope, or null.
  static std::shared_ptr<OwnWrites> of_this_thread();

  /// A commit calls this with its record before logging it, and so before anyone can read it.
  static void notice(DeviceAndInode database, std::string_view record);

  bool contains(Position transaction);
  void forget_through(Revision revision);

 private:
  const DeviceAndInode database_;
  const std::string actor_;
  std::mutex mutex_;
  /// A commit may fail and leave its revision to another, which the chain then tells apart.
  std::map<Revision, std::uint64_t> chains_;
};

}  // namespace wakedb::detail
