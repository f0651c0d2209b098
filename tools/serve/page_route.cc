#include "page_files.h"
#include "serve/routes.h"

namespace wakedb::serve {

Response get_page_file(const Call& call) {
  static const std::map<std::string, std::string> types{{".css", "text/css"},
                                                        {".html", "text/html"},
                                                        {".js", "text/javascript"},
                                                        {".svg", "image/svg+xml"}};
  const std::string name = call.subject.empty() ? "index.html" : call.subject;
  const auto file = page_files.find(name);
  if (file == page_files.end()) throw Error(ErrorCode::not_found, "there is no such route");
  return {.body = std::string(file->second),
          .content_type = types.at(name.substr(name.rfind('.'))) + "; charset=utf-8"};
}

}  // namespace wakedb::serve
