#include "serve/download.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <memory>

#include "serve/stream_slot.h"

namespace wakedb::serve {
namespace {

/// What is left needs no escaping in a header, and is a plain name in any file system.
std::string safe_file_name(std::string_view name) {
  constexpr std::size_t longest_name_bytes = 100;
  std::string safe(name.substr(0, longest_name_bytes));
  std::ranges::replace_if(
      safe, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-'; }, '_');
  return safe;
}

class Download {
 public:
  Download(Site& site, PieceWriter write) : site_(site), slot_(site), write_(std::move(write)) {}

  /// As a Stream.
  std::optional<std::string> next_piece() {
    if (!write_) return std::nullopt;
    if (site_.stop.stop_requested()) {
      throw Error(ErrorCode::busy, "the server is ending, so a download cannot be finished");
    }
    std::string piece;
    // The writer may hold a snapshot, which need not wait for the client to take the last piece.
    if (!write_(piece)) write_ = nullptr;
    return piece;
  }

 private:
  Site& site_;
  StreamSlot slot_;
  PieceWriter write_;
};

}  // namespace

std::optional<Format> download_format(const Call& call) {
  if (!call.query.has("format")) return std::nullopt;
  for (const char* name : {"limit", "cursor"}) {
    if (!call.query.has(name)) continue;
    throw program::UsageError(
        fmt::format("format gives the whole result, so it cannot go with {}", name));
  }
  const std::string& word = call.query.text("format");
  if (word == "csv") return Format::csv;
  if (word == "json") return Format::json;
  throw program::UsageError(fmt::format("format takes csv or json, not \"{}\"", word));
}

Response download(Site& site, std::string_view name, Format format, PieceWriter write) {
  const auto file = std::make_shared<Download>(site, std::move(write));
  const bool is_csv = format == Format::csv;
  return {.body = file->next_piece().value(),
          .content_type = is_csv ? "text/csv; charset=utf-8" : "application/x-ndjson",
          .headers = {{"Content-Disposition",
                       fmt::format("attachment; filename=\"{}.{}\"", safe_file_name(name),
                                   is_csv ? "csv" : "jsonl")}},
          .stream = [file] { return file->next_piece(); },
          .must_arrive_whole = true};
}

}  // namespace wakedb::serve
