#pragma once

#include <string>
#include <vector>

#include "serve/database_files.h"
#include "serve/http.h"

namespace wakedb::serve {

/// Who may ask. Each check throws a Refusal.
struct Access {
  /// Admit only loopback's names and `hosts`, so that a web page cannot reach the server by
  /// pointing a name of its own at this machine.
  bool checks_host = true;
  std::vector<std::string> hosts = {};
  /// If it is empty, the permissions of the database's files decide.
  std::string token = {};

  void check_host(const Request& request) const;
  /// Admits a request with the token or, where there is none, from a user who could read `files`.
  void check_reader(const Request& request, const DatabaseFiles& files) const;
};

/// The one word in a file. Throws Error, without showing the word, if it would not do as a token.
std::string read_token(const std::string& path);

}  // namespace wakedb::serve
