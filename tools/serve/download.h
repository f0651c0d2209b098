#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "serve/routes.h"

// A whole result as a file, in the form in which the commands print it.
namespace wakedb::serve {

enum class Format { csv, json };

/// The parameter "format", if it was given. Throws UsageError for another word, and for a parameter
/// that asks for only a part of the result.
std::optional<Format> download_format(const Call& call);

/// Appends about `piece_bytes` of a file, or less if it has had to search for long. It returns
/// whether more may follow, and fails by throwing.
using PieceWriter = std::function<bool(std::string& piece)>;

/// Takes a place among the streams, and writes the first piece at once, so that an early failure
/// still gets its status. A later failure, or the server's end, breaks the connection off. `name`
/// may be any text, and has no extension.
Response download(Site& site, std::string_view name, Format format, PieceWriter write);

}  // namespace wakedb::serve
