#include "serve/client.h"

#include <httplib.h>

#include "support/process.h"

namespace wakedb::testing {

Answer fetch(const std::string& origin, const std::string& target, const Ask& ask) {
  httplib::Client client(origin);
  client.set_url_encode(false);
  client.set_read_timeout(Process::patience);
  if (!ask.certificate_file.empty()) client.set_ca_cert_path(ask.certificate_file);
  httplib::Request request;
  request.method = ask.method;
  request.path = target;
  request.headers.insert(ask.headers.begin(), ask.headers.end());
  request.body = ask.body;
  const httplib::Result result = client.send(request);
  if (!result) return {.body = httplib::to_string(result.error())};
  return {result->status, result->body, {result->headers.begin(), result->headers.end()}};
}

}  // namespace wakedb::testing
