#pragma once

#include <cstdint>
#include <string_view>

#include "item.h"

namespace wakedb::bench {

/// A summary of all that a database holds, whatever the order in which it is added.
class Contents {
 public:
  void add_row(const Item& item);
  void add_index_entry(std::uint64_t owner, std::string_view key);
  void add_change(const Item& before, const Item& after);

  /// Throws std::runtime_error, naming the part that differs.
  void check_against(const Contents& expected) const;

 private:
  struct Tally {
    void add(std::uint64_t hash);
    void check_against(const Tally& expected, std::string_view what) const;

    std::uint64_t count = 0;
    std::uint64_t hash_sum = 0;
  };

  Tally rows_;
  Tally index_entries_;
  Tally changes_;
};

}  // namespace wakedb::bench
