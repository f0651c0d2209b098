#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace wakedb::detail {

/// A sequence of records in a file that has no name and that only its owner can read, so that
/// nothing is left behind however the process ends. Failures throw ErrorCode::io or no_space.
class Spool {
 public:
  using Offset = std::uint64_t;

  explicit Spool(std::string directory);
  ~Spool();
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;

  void append(std::string_view record);
  /// Where the next record will begin.
  Offset end() const { return written_ + pending_.size(); }

  /// Reads the records between two offsets. The spool must outlive it.
  class Cursor {
   public:
    Cursor(Spool& spool, Offset begin, Offset end);

    /// Valid until the next call, and only while the cursor stays in place. Empty at the end.
    std::optional<std::string_view> next();
    /// Where the next record begins.
    Offset offset() const { return offset_; }

   private:
    std::string_view take(std::size_t bytes);

    const Spool* spool_;
    Offset offset_;
    Offset end_;
    std::string buffer_;
    std::size_t used_ = 0;
  };

 private:
  void flush();
  [[noreturn]] void fail() const;

  std::string directory_;
  int descriptor_;
  Offset written_ = 0;
  std::string pending_;
};

/// Numbers within records, as eight bytes that sort as the numbers do.
inline constexpr std::size_t number_bytes = 8;
void append_sortable(std::string& record, std::uint64_t number);
/// Removes the number at the end of `record`.
std::uint64_t take_last_number(std::string_view& record);

}  // namespace wakedb::detail
