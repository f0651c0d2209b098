#pragma once

#include <map>
#include <string>

namespace wakedb::testing {

using Headers = std::map<std::string, std::string>;

struct Ask {
  std::string method = "GET";
  Headers headers = {};
  std::string body = {};
  /// For https, the one certificate to trust.
  std::string certificate_file = {};
};

struct Answer {
  /// 0 if there was no answer.
  int status = 0;
  std::string body = {};
  Headers headers = {};
};

/// One request, to `origin` ("http://127.0.0.1:80"). `target` is sent as it is.
Answer fetch(const std::string& origin, const std::string& target, const Ask& ask = {});

}  // namespace wakedb::testing
