#include "fuzz/sample_database.h"

#include "fuzz/row_checks.h"
#include "transaction_request.h"

namespace wakedb::fuzz {

SampleDatabase::SampleDatabase()
    : database_(Database::create(directory_ / "sample", sample_schema(), {.clock = &clock_})) {
  for (const std::string& line : testing::read_lines(testing::data_path("fuzz/history.jsonl"))) {
    clock_.advance(std::chrono::seconds(1));
    const cli::TransactionRequest request(line);
    database_.write(request.info(), [&](WriteTxn& txn) { request.perform(txn); });
  }
}

}  // namespace wakedb::fuzz
