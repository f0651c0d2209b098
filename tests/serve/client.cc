#include "serve/client.h"

#include <curl/curl.h>

#include <stdexcept>

#include "support/process.h"

namespace wakedb::testing {
namespace {

CURL* new_curl() {
  static const CURLcode initialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURL* curl = initialized == CURLE_OK ? curl_easy_init() : nullptr;
  if (curl == nullptr) throw std::runtime_error("cannot start libcurl");
  return curl;
}

std::size_t append_to_body(char* bytes, std::size_t /*one*/, std::size_t size, void* body) {
  static_cast<std::string*>(body)->append(bytes, size);
  return size;
}

}  // namespace

HttpClient::HttpClient(std::string origin)
    : origin_(std::move(origin)), curl_(new_curl(), curl_easy_cleanup) {}

Answer HttpClient::fetch(const std::string& target, const Ask& ask) {
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl_slist_free_all);
  for (const auto& [name, value] : ask.headers) {
    const std::string line = std::string(name).append(": ").append(value);
    headers.reset(curl_slist_append(headers.release(), line.c_str()));
  }

  Answer answer;
  CURL* curl = curl_.get();
  curl_easy_reset(curl);
  curl_easy_setopt(curl, CURLOPT_URL, origin_.c_str());
  curl_easy_setopt(curl, CURLOPT_REQUEST_TARGET, target.c_str());
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(Process::patience.count()));
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, ask.method.c_str());
  curl_easy_setopt(curl, CURLOPT_NOBODY, ask.method == "HEAD" ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  if (!ask.body.empty()) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, ask.body.c_str());
  if (!ask.certificate_file.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, ask.certificate_file.c_str());
  }
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_to_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer.body);
  if (const CURLcode result = curl_easy_perform(curl); result != CURLE_OK) {
    return {.body = curl_easy_strerror(result)};
  }

  long number = 0;
  curl_easy_getinfo(curl, CURLINFO_NUM_CONNECTS, &number);
  connections_ += number;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &number);
  answer.status = static_cast<int>(number);
  curl_header* header = nullptr;
  while ((header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header)) != nullptr) {
    answer.headers[header->name] = header->value;
  }
  return answer;
}

Answer fetch(const std::string& origin, const std::string& target, const Ask& ask) {
  return HttpClient(origin).fetch(target, ask);
}

}  // namespace wakedb::testing
