// Keeps a file for each row of a table, and may be killed at any point.

#include <wakedb/reconciler.h>

#include <filesystem>
#include <fstream>
#include <iostream>

#include "site.wakedb.h"

namespace {

bool is_file_name(const std::string& name) {
  return !name.empty() && name.find('/') == std::string::npos &&
         name.find('\0') == std::string::npos;
}

std::vector<std::string> pages_in(const std::filesystem::path& directory) {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(directory)) {
    if (file.path().extension() == ".page") names.push_back(file.path().stem());
  }
  return names;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: wakedb-mirror DB DIRECTORY");
  const auto db = wakedb::Database::open(argv[1], site::schema());
  const std::filesystem::path directory = argv[2];

  const auto reconcile = [&](const std::string& name) {
    const std::filesystem::path file = directory / (name + ".page");
    if (const auto page = db.get(site::pages, name)) {
      if (!is_file_name(name)) return wakedb::Outcome::terminal("not a file name");
      std::ofstream out(file);
      out << page->text.value_or("") << std::flush;
      if (!out) return wakedb::Outcome::retry("cannot write it");
    } else if (is_file_name(name)) {
      std::filesystem::remove(file);
    }
    return wakedb::Outcome::done();
  };
  const auto existing = [&] { return pages_in(directory); };
  const wakedb::Reconciler mirror(
      db, {.name = "mirror", .topics = {"Page"}, .reconcile = reconcile, .existing = existing});
  mirror.wait_stopped();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
