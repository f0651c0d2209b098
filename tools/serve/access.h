#pragma once

#include <string>
#include <vector>

#include "serve/http.h"

namespace wakedb::serve {

/// Who may ask. Each check throws a Refusal.
struct Access {
  /// Admit only loopback's names and `hosts`, so that a web page cannot reach the server by
  /// pointing a name of its own at this machine.
  bool checks_host = true;
  std::vector<std::string> hosts = {};
  /// Empty if none is needed.
  std::string token = {};

  void check_host(const Request& request) const;
  void check_token(const Request& request) const;
};

/// The one word in a file. Throws Error, without showing the word, if it would not do as a token.
std::string read_token(const std::string& path);

}  // namespace wakedb::serve
