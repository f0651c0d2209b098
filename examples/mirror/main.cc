#include <wakedb/reconciler.h>

#include <filesystem>
#include <fstream>
#include <iostream>

#include "site.wakedb.h"

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: wakedb-mirror DB DIRECTORY");
  const auto db = wakedb::Database::open(argv[1], site::schema());
  const std::filesystem::path directory = argv[2];

  const auto reconcile = [&](const std::string& name) {
    const std::filesystem::path file = (name + ".page").c_str();
    const bool plain = !file.has_parent_path() && file.stem() == name;
    const auto snapshot = db.snapshot();
    if (const auto page = snapshot.get(site::pages, name)) {
      if (!plain) return wakedb::Outcome::terminal("not a file name");
      std::ofstream out(directory / file);
      if (!(out << page->text() << std::flush)) return wakedb::Outcome::retry("cannot write it");
    } else if (plain) {
      std::filesystem::remove(directory / file);
    }
    return wakedb::Outcome::done();
  };
  const auto existing = [&] {
    std::vector<std::string> names;
    for (const auto& file : std::filesystem::directory_iterator(directory)) {
      if (file.path().extension() == ".page") names.push_back(file.path().stem());
    }
    return names;
  };
  const wakedb::Reconciler mirror(
      db, {.name = "mirror", .topics = {"Page"}, .reconcile = reconcile, .existing = existing});
  mirror.wait_stopped();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
