#include "inspect/alignment.h"

#include <algorithm>
#include <cstdint>

namespace wakedb::inspect {
namespace {

constexpr std::size_t most_table_cells = std::size_t{1} << 18;
constexpr std::size_t anchors_to_try = 16;
constexpr std::size_t deepest_split = 32;

struct Range {
  std::size_t begin;
  std::size_t end;

  std::size_t size() const { return end - begin; }
};

class Aligner {
 public:
  Aligner(std::span<const std::string_view> before, std::span<const std::string_view> after)
      : before_(before), after_(after) {}

  void run(Range old, Range next, std::size_t depth) {
    while (old.size() != 0 && next.size() != 0 && before_[old.begin] == after_[next.begin]) {
      pairs.push_back({old.begin++, next.begin++});
    }
    const Range old_whole = old;
    const Range next_whole = next;
    while (old.size() != 0 && next.size() != 0 && before_[old.end - 1] == after_[next.end - 1]) {
      --old.end;
      --next.end;
    }
    if (old.size() * next.size() <= most_table_cells) {
      by_likeness(old, next);
    } else if (depth == deepest_split || !split(old, next, depth)) {
      by_position(old, next);
    }
    by_position({old.end, old_whole.end}, {next.end, next_whole.end});
  }

  std::vector<AlignedPair> pairs;

 private:
  // One equal pair outweighs any number of merely similar ones.
  std::uint64_t likeness(std::size_t old, std::size_t next) const {
    if (before_[old] == after_[next]) return std::uint64_t{1} << 40U;
    const SharedEnds shared = shared_ends(before_[old], after_[next]);
    return 1 + shared.head + shared.tail;
  }

  void by_likeness(Range old, Range next) {
    const std::size_t width = next.size() + 1;
    std::vector<std::uint64_t> table((old.size() + 1) * width);
    // The best total for the items from these two on.
    const auto best = [&](std::size_t i, std::size_t j) -> std::uint64_t& {
      return table[((i - old.begin) * width) + j - next.begin];
    };
    for (std::size_t i = old.end; i-- > old.begin;) {
      for (std::size_t j = next.end; j-- > next.begin;) {
        best(i, j) =
            std::max({best(i + 1, j), best(i, j + 1), best(i + 1, j + 1) + likeness(i, j)});
      }
    }
    std::size_t i = old.begin;
    std::size_t j = next.begin;
    while (i < old.end && j < next.end) {
      if (best(i, j) == best(i + 1, j + 1) + likeness(i, j)) {
        pairs.push_back({i++, j++});
      } else if (best(i, j) == best(i + 1, j)) {
        pairs.push_back({i++, std::nullopt});
      } else {
        pairs.push_back({std::nullopt, j++});
      }
    }
    by_position({i, old.end}, {j, next.end});
  }

  // Cuts both lists at an item near the middle that they share.
  bool split(Range old, Range next, std::size_t depth) {
    const std::size_t first = old.begin + (old.size() / 2);
    const std::size_t middle = next.begin + (next.size() / 2);
    for (std::size_t i = first; i < std::min(old.end, first + anchors_to_try); ++i) {
      for (std::size_t distance = 0; distance <= next.size() / 2; ++distance) {
        for (const std::size_t j : {middle + distance, middle - distance}) {
          if (j >= next.end || before_[i] != after_[j]) continue;
          run({old.begin, i}, {next.begin, j}, depth + 1);
          run({i, old.end}, {j, next.end}, depth + 1);
          return true;
        }
      }
    }
    return false;
  }

  void by_position(Range old, Range next) {
    while (old.size() != 0 || next.size() != 0) {
      AlignedPair& pair = pairs.emplace_back();
      if (old.size() != 0) pair.before = old.begin++;
      if (next.size() != 0) pair.after = next.begin++;
    }
  }

  std::span<const std::string_view> before_;
  std::span<const std::string_view> after_;
};

}  // namespace

std::vector<AlignedPair> align(std::span<const std::string_view> before,
                               std::span<const std::string_view> after) {
  Aligner aligner(before, after);
  aligner.run({0, before.size()}, {0, after.size()}, 0);
  return std::move(aligner.pairs);
}

SharedEnds shared_ends(std::string_view left, std::string_view right) {
  const std::size_t most = std::min(left.size(), right.size());
  SharedEnds shared;
  while (shared.head < most && left[shared.head] == right[shared.head]) ++shared.head;
  while (shared.head + shared.tail < most &&
         left[left.size() - 1 - shared.tail] == right[right.size() - 1 - shared.tail]) {
    ++shared.tail;
  }
  return shared;
}

}  // namespace wakedb::inspect
