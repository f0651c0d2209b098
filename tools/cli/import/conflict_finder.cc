#include "import/conflict_finder.h"

#include <fmt/format.h>
#include <wakedb/json.h>
#include <wakedb/limits.h>

#include <algorithm>

namespace wakedb::cli {
namespace {

// Facts are about a value of a unique index, by the index's ordinal, or else about a primary key.
constexpr std::uint64_t primary_key = 0xFFFF;

// No transaction could hold more.
constexpr std::size_t most_yielding_rows = limits::transaction_bytes / 128;

}  // namespace

void ConflictFinder::add(const Row& row, std::uint64_t line, std::uint64_t tag,
                         const Reader& present) {
  note(primary_key, key_to_json(row), Fact::given, line, tag);
  for (const IndexDef& index : table_.indexes) {
    bool is_constrained = false;
    for (const auto& entry : entries_.compute(index, row.bytes)) {
      if (!index.unique || !entry.complete) continue;
      note(index.ordinal, entry.key, Fact::given, line, 0);
      is_constrained = true;
    }
    if (is_constrained) note_holders(index, row, line, present);
  }
}

// Neither kind of key is a prefix of another, so all that is known of one sorts together.
void ConflictFinder::note(std::uint64_t index, std::string_view key, Fact fact, std::uint64_t line,
                          std::uint64_t detail) {
  record_.assign({static_cast<char>(index >> 8U), static_cast<char>(index)}).append(key);
  record_ += static_cast<char>(fact);
  detail::append_sortable(record_, line);
  detail::append_sortable(record_, detail);
  facts_.add(record_);
  ++fact_count_;
}

void ConflictFinder::note_holders(const IndexDef& index, const Row& row, std::uint64_t line,
                                  const Reader& present) {
  const std::size_t varying = index.vector_field.value_or(0);
  std::vector<Value> elements;
  read_elements(row, index.fields[varying], elements);
  for (const Value& element : elements) {
    if (element.absent()) continue;
    Scan holders = present.scan(index);
    for (std::size_t part = 0; part < index.fields.size(); ++part) {
      holders =
          std::move(holders).eq(part == varying ? element : read_field(row, index.fields[part]));
    }
    for (const Row& holder : holders) {
      const std::string key = key_to_json(holder);
      if (key != key_to_json(row)) note(primary_key, key, Fact::must_yield, line, index.ordinal);
    }
  }
}

std::vector<std::uint64_t> ConflictFinder::finish(
    const std::function<void(std::uint64_t, std::uint64_t)>& on_step) {
  std::vector<std::uint64_t> yielding;
  // The last fact of the kind `given`.
  std::string given;
  std::uint64_t given_line = 0;
  std::uint64_t given_tag = 0;
  std::uint64_t seen = 0;
  facts_.for_each([&](std::string_view subject) {
    on_step(++seen, fact_count_);
    const std::uint64_t detail = detail::take_last_number(subject);
    const std::uint64_t line = detail::take_last_number(subject);
    const auto fact = static_cast<Fact>(subject.back());
    subject.remove_suffix(1);
    const std::uint64_t index = std::uint64_t{static_cast<std::uint8_t>(subject[0])} << 8U |
                                static_cast<std::uint8_t>(subject[1]);
    const std::string_view key = subject.substr(2);
    // A unique value is never shown, as it may be a secret.
    if (fact == Fact::must_yield && subject != given) {
      throw Error(
          ErrorCode::unique_violation,
          fmt::format(
              R"(line {}: the row has the same value in unique secondary index "{}" as the )"
              "stored row {}, which is not in the file",
              line, table_.indexes[detail].name, key));
    }
    if (fact == Fact::must_yield) {
      if (yielding.empty() || yielding.back() != given_tag) yielding.push_back(given_tag);
      if (yielding.size() <= most_yielding_rows) return;
      throw Error(
          ErrorCode::limit_exceeded,
          fmt::format("line {}: more rows trade unique values than one transaction holds", line));
    }
    if (subject == given && index == primary_key) {
      throw Error(
          ErrorCode::invalid_argument,
          fmt::format("line {}: the key {} is repeated from line {}", line, key, given_line));
    }
    if (subject == given) {
      throw Error(
          ErrorCode::unique_violation,
          fmt::format(
              R"(line {}: the row has the same value in unique secondary index "{}" as line {})",
              line, table_.indexes[index].name, given_line));
    }
    given = subject;
    given_line = line;
    given_tag = detail;
  });
  std::ranges::sort(yielding);
  return yielding;
}

}  // namespace wakedb::cli
