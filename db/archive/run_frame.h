#pragma once

#include <string>
#include <string_view>

#include "archive/block.h"
#include "log/frame.h"
#include "txn/engine.h"

namespace wakedb::detail::archiving {

/// One transaction in a run. Whoever restores it has each row as it was before, so the record
/// leaves those images out, and has the new ones as differences from them.
struct RunFrame {
  /// The next one of a run's content, which it views.
  static RunFrame read(Fields& content);
  /// Adds `frame` to a run's content. `catalog` is that of its record.
  static void write(std::string& content, std::string_view earlier_bookkeeping, const Frame& frame,
                    const Catalog& catalog);

  /// Adds it to the content of another run.
  void append_to(std::string& content) const;

  /// The record as it was logged. `before` is the store just before it. Throws ErrorCode::damaged
  /// if the result does not have the record's hash.
  std::string record(const StoreView& before) const;

  Revision revision = 0;
  std::int64_t time = 0;
  std::uint64_t chain = 0;
  /// The net bookkeeping since the record before.
  std::string_view earlier_bookkeeping = {};
  std::string_view bookkeeping = {};
  /// Bytes of the record, and between each two of those an image: its row's key, or nothing for the
  /// same row again; its size, or 0 for the stored row itself; and its difference from that.
  std::string_view pieces = {};
};

}  // namespace wakedb::detail::archiving
