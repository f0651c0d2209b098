#pragma once

#include <wakedb/write_txn.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wakedb::cli {

class RowEdit;

/// One transaction of `apply`'s input. It views the text that it was made from. Failures throw
/// Error, naming the op and the member.
class TransactionRequest {
 public:
  /// `object` comes from JsonInput.
  explicit TransactionRequest(std::string_view object);

  TxnInfo info() const& { return {type_, actor_, reason_, index_}; }
  void perform(WriteTxn& txn) const;

 private:
  struct Op {
    enum class Kind { put, patch, erase };

    explicit Op(std::string_view object);
    void perform(WriteTxn& txn, const Schema& schema) const;
    void write(WriteTxn& txn, const RowEdit& edit, const std::optional<Row>& stored) const;

    Kind kind = Kind::put;
    std::string table;
    std::string_view key;
    std::string_view fields;  // The row of a put, or the `set` of a patch.
    std::optional<Revision> if_revision;
  };

  std::string type_;
  std::string actor_;
  std::string reason_;
  std::optional<std::uint64_t> index_;
  std::vector<Op> ops_;
};

}  // namespace wakedb::cli
