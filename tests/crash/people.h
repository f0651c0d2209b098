#pragma once

#include <wakedb/database.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace wakedb::testing {

// The part of the ledger that leaves history again. A pulse counts itself in a table with a short
// history. People come and go one at a time, and are then forgotten. They are numbered from 1: an
// even one is deleted, and an odd one stays without its email.

/// What these need in the schema.
inline constexpr std::string_view people_tables = R"(
table Person (stored: "people", primary_key: "name", index: "by_email=email") {
  name: string;
  email: string;
}
table Pulse (stored: "pulses", primary_key: "name", history: "1h") {
  name: string;
  count: long;
  text: string;
})";
bool has_people(const Reader& reader);

void write_next_pulse(WriteTxn& txn);
/// The next person comes, or the present one goes. Either is a pulse too.
void write_next_move(WriteTxn& txn);
/// Each person makes two.
std::int64_t moves_in(const Reader& reader);

/// Forgets those after `after` and through `through`, who must be all that have gone since an
/// erasure last returned. A move must come between any two calls.
std::optional<Revision> forget_people(const Database& db, std::int64_t after, std::int64_t through);
/// The last person whose erasure is in the log, whether or not it was completed.
std::int64_t last_person_erased(const Reader& reader);
/// The last pulse that has been trimmed or has expired, or 0.
std::int64_t last_pulse_gone(const Database& db);

// These throw std::logic_error if something is not as it should be.

/// The pulses and erasures make up the revisions that the rest of the ledger does not.
void check_people(const Reader& reader);
/// Checks the rows and histories of the last few people.
void check_people(const Database& db);
/// False if the transaction is not one of this part's.
bool check_people_entry(const Transaction& transaction);
/// No file holds anything of the last few people through that one, or of that pulse and the first.
void check_no_trace(const std::string& path, std::int64_t last_person, std::int64_t last_pulse);

}  // namespace wakedb::testing
