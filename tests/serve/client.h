#pragma once

#include <map>
#include <memory>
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

/// A client of `origin` ("http://127.0.0.1:80") that keeps its connection for as long as it may.
class HttpClient {
 public:
  explicit HttpClient(std::string origin);

  /// `target` is sent as it is.
  Answer fetch(const std::string& target, const Ask& ask = {});
  /// How many connections it has had to make.
  long connections() const { return connections_; }

 private:
  std::string origin_;
  std::unique_ptr<void, void (*)(void*)> curl_;
  long connections_ = 0;
};

/// One request, on a connection of its own.
Answer fetch(const std::string& origin, const std::string& target, const Ask& ask = {});

}  // namespace wakedb::testing
