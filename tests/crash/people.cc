#include "crash/people.h"

#include <wakedb/forget.h>
#include <wakedb/json.h>

#include <algorithm>

#include "crash/ledger.h"
#include "db/fixture.h"
#include "support/child.h"
#include "support/stored_bytes.h"

namespace wakedb::testing {
namespace {

/// How many of the latest people are checked.
constexpr std::int64_t people_checked = 4;

std::string person_name(std::int64_t number) { return "whom-" + std::to_string(number) + "."; }
std::string person_email(std::int64_t number) { return "mail-" + std::to_string(number) + "@x"; }
std::string pulse_text(std::int64_t count) { return "beat-" + std::to_string(count) + "."; }
bool is_deleted(std::int64_t person) { return person % 2 == 0; }

std::string person_json(std::int64_t number, bool with_email) {
  return R"({"name":")" + person_name(number) +
         (with_email ? R"(","email":")" + person_email(number) : "") + R"("})";
}

std::string pulse_json(std::int64_t count) {
  return R"({"name":"heart","count":)" + std::to_string(count) + R"(,"text":")" +
         pulse_text(count) + R"("})";
}

void put_json(WriteTxn& txn, std::string_view table, const std::string& json) {
  const Schema schema = txn.schema();
  const RowBuffer row = row_from_json(schema.table(table), json);
  txn.put(row.row());
}

std::int64_t count_in(const std::optional<Row>& pulse) {
  if (!pulse) return 0;
  const std::string json = to_json(*pulse);
  const std::int64_t count = std::stoll(json.substr(pulse_json(0).find('0')));
  require(json == pulse_json(count), "a pulse is wrong");
  return count;
}

std::int64_t pulses_in(const Reader& reader) { return count_in(reader.get("pulses", {"heart"})); }

/// An erasure changes no row, so it shows only as a revision that nothing else accounts for.
std::int64_t erasures_in(const Reader& reader) {
  return uncounted_revisions(reader) - pulses_in(reader);
}

void check_person(const Database& db, const Snapshot& now, std::int64_t number) {
  const bool has_gone = number <= moves_in(now) / 2;
  const auto row = now.get("people", {person_name(number)});
  require(has_gone && is_deleted(number) ? !row
                                         : row && to_json(*row) == person_json(number, !has_gone),
          "a person is missing or wrong");
  require(
      now.scan_index("people", "by_email").eq(person_email(number)).count() == (has_gone ? 0U : 1U),
      "the index of emails is wrong");
  if (number > last_person_erased(now) || db.stats().unfinished_erasure) return;
  for (const RowVersion& version : db.history("people", {person_name(number)})) {
    const Change change = version.change();
    require(!is_deleted(number) && change.past_erased() && !change.before() &&
                to_json(change.row()) == person_json(number, false),
            "a person who was forgotten has a past");
  }
}

}  // namespace

bool has_people(const Reader& reader) { return reader.schema().find_table("people") != nullptr; }

void write_next_pulse(WriteTxn& txn) { put_json(txn, "pulses", pulse_json(pulses_in(txn) + 1)); }

void write_next_move(WriteTxn& txn) {
  const std::int64_t move = moves_in(txn) + 1;
  const std::int64_t erased = last_person_erased(txn);
  txn.put(things::counters, {.name = "moves", .value = move});
  txn.put(things::counters, {.name = "erasures", .value = erasures_in(txn)});
  txn.put(things::counters, {.name = "erased", .value = erased});
  write_next_pulse(txn);

  const std::int64_t person = (move + 1) / 2;
  const bool comes = move % 2 == 1;
  if (comes || !is_deleted(person)) {
    put_json(txn, "people", person_json(person, comes));
  } else {
    txn.erase("people", {person_name(person)});
  }
}

std::int64_t moves_in(const Reader& reader) { return counter(reader, "moves").value_or(0); }

std::optional<Revision> forget_people(const Database& db, std::int64_t after,
                                      std::int64_t through) {
  std::vector<std::vector<Value>> keys;
  for (std::int64_t number = after + 1; number <= through; ++number) {
    keys.push_back({person_name(number)});
  }
  // The ledger's consumers have no interest in people.
  return forget(db, "people", keys, {.actor = "4000000000", .reason = "asked", .force = true})
      .revision;
}

std::int64_t last_person_erased(const Reader& reader) {
  if (!has_people(reader)) return 0;
  const bool follows_last_move = erasures_in(reader) > counter(reader, "erasures").value_or(0);
  return follows_last_move ? moves_in(reader) / 2 : counter(reader, "erased").value_or(0);
}

std::int64_t last_pulse_gone(const Database& db) {
  const Snapshot now = db.snapshot();
  if (!has_people(now)) return 0;
  // The state at the floor can still be read.
  const Snapshot oldest = db.snapshot_at(now.floor("pulses"));
  return has_people(oldest) ? std::max<std::int64_t>(pulses_in(oldest), 1) - 1 : 0;
}

void check_people(const Reader& reader) {
  if (reader.revision() < reader.floor("pulses")) {
    require(throws(ErrorCode::trimmed, {}, [&] { pulses_in(reader); }),
            "a pulse that has expired can be read");
    return;
  }
  const std::int64_t since_last_move =
      erasures_in(reader) - counter(reader, "erasures").value_or(0);
  require(since_last_move == 0 || (since_last_move == 1 && moves_in(reader) % 2 == 0),
          "the counts do not add up to the revision");
}

void check_people(const Database& db) {
  const Snapshot now = db.snapshot();
  const std::int64_t last = (moves_in(now) + 1) / 2;
  for (std::int64_t number = last; number > std::max<std::int64_t>(last - people_checked, 0);
       --number) {
    check_person(db, now, number);
  }
}

bool check_people_entry(const Transaction& transaction) {
  const auto changes = transaction.changes();
  if (transaction.is_erasure() || transaction.expired_transactions() > 0) {
    require(changes.empty(), "an erasure or a stand-in has changes");
    return true;
  }
  require(!changes.empty(), "a record has lost its changes");
  const auto count = changes[0].after(things::counters);
  if (count && count->name() != "moves") return false;

  bool has_pulse = false;
  std::size_t people = transaction.erased_changes().size();
  for (const Change& change : changes) {
    if (change.table().name == "people") ++people;
    if (change.table().name != "pulses") continue;
    has_pulse = true;
    require(count_in(change.after()) == count_in(change.before()) + 1, "a pulse miscounts");
  }
  require(has_pulse != transaction.has_expired_changes() && people == (count ? 1U : 0U),
          "a record is partial");
  return true;
}

void check_no_trace(const std::string& path, std::int64_t last_person, std::int64_t last_pulse) {
  for (std::int64_t number = last_person;
       number > std::max<std::int64_t>(last_person - people_checked, 0); --number) {
    require(!is_stored_anywhere(path, person_email(number)), "an erased email is still stored");
    require(!is_deleted(number) || !is_stored_anywhere(path, person_name(number)),
            "an erased key is still stored");
  }
  if (last_pulse == 0) return;
  require(
      !is_stored_anywhere(path, pulse_text(1)) && !is_stored_anywhere(path, pulse_text(last_pulse)),
      "a pulse that has left history is still stored");
}

}  // namespace wakedb::testing
