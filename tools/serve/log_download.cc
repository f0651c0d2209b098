#include "serve/log_download.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>
#include <utility>

#include "inspect/change_csv.h"
#include "inspect/transaction_json.h"

namespace wakedb::serve {
namespace {

/// Writes transactions a change at a time, since the text of one may be huge.
class TransactionWriter {
 public:
  explicit TransactionWriter(Format format) : format_(format) {
    if (format == Format::csv) opening_ = inspect::transaction_csv_header() + '\n';
  }

  /// The transaction before must be wholly written.
  void begin(LogEntry entry) {
    if (format_ == Format::json) {
      opening_ = '{' + inspect::transaction_members(entry) + R"(,"changes":[)";
    }
    entry_ = std::move(entry);
    written_changes_ = 0;
  }

  /// Appends what it has until the piece is full, and returns whether it is.
  bool fill(std::string& piece) {
    piece += std::exchange(opening_, {});
    while (entry_ && piece.size() < piece_bytes) {
      format_ == Format::csv ? write_csv(piece) : write_json(piece);
    }
    return piece.size() >= piece_bytes;
  }

 private:
  void write_csv(std::string& piece) {
    const auto add_line = [&](const std::string& line) { piece.append(line).push_back('\n'); };
    if (written_changes_ < entry_->changes.size()) {
      const Change& change = entry_->changes[written_changes_++];
      return inspect::write_change_csv(entry_->transaction, change, Hide::secrets, add_line);
    }
    inspect::write_remarks_csv(*entry_, add_line);
    entry_.reset();
  }

  void write_json(std::string& piece) {
    if (written_changes_ < entry_->changes.size()) {
      if (written_changes_ > 0) piece += ',';
      return append_json(piece, entry_->changes[written_changes_++], Hide::secrets);
    }
    piece += "]}\n";
    entry_.reset();
  }

  Format format_;
  std::string opening_;
  std::optional<LogEntry> entry_;
  std::size_t written_changes_ = 0;
};

}  // namespace

Response download_log(const Call& call, LogSearch::Of subject, Format format) {
  const auto search = std::make_shared<LogSearch>(call, subject);
  search->bounds().check_start();
  const auto write = [search, writer = TransactionWriter(format)](std::string& piece) mutable {
    search->renew();
    bool is_full = false;
    while (!(is_full = writer.fill(piece))) {
      std::optional<LogEntry> entry = search->next();
      if (!entry) break;
      writer.begin(*std::move(entry));
    }
    search->bounds().check_progress();
    return is_full || !search->bounds().empty();
  };
  const std::string name =
      subject == LogSearch::Of::log
          ? "log"
          : fmt::format("{}-{}-history", call.subject, fmt::join(call.query.all("key"), "-"));
  return download(call.site, name, format, write);
}

Response download_transaction(Site& site, LogEntry entry, Format format) {
  const std::string name = fmt::format("revision-{}", entry.transaction.revision());
  const auto writer = std::make_shared<TransactionWriter>(format);
  writer->begin(std::move(entry));
  return download(site, name, format, [writer](std::string& piece) { return writer->fill(piece); });
}

}  // namespace wakedb::serve
