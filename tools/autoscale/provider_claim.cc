#include "provider_claim.h"

#include <fmt/format.h>

#include <filesystem>

#include "autoscale.wakedb.h"

namespace wakedb::autoscale {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view note_key = "provider";

bool is_local(const ProviderChoice& provider) {
  return provider.kind == ProviderChoice::Kind::local;
}

// A program's links are not followed, since an upgrade may point them elsewhere.
std::string canonical_name(const ProviderChoice& provider) {
  const fs::path path = fs::absolute(provider.path);
  if (!is_local(provider)) return "exec:" + path.lexically_normal().string();
  const fs::path directory = fs::weakly_canonical(path);
  return "local:" + (directory.has_filename() ? directory : directory.parent_path()).string();
}

void check(const Reader& reader, const ProviderChoice& provider, bool another_is_running) {
  auto servers = reader.scan(rows::servers);
  const bool has_servers = servers.begin() != servers.end();
  const std::string name = canonical_name(provider);
  const std::optional<std::string_view> recorded = reader.note(consumer_name, note_key);
  if (recorded && *recorded != name && (has_servers || another_is_running)) {
    throw Error(ErrorCode::conflict,
                fmt::format("this database's servers come from {}, not {}; if that has only moved, "
                            "stop the autoscaler and run: wakedb consumers DB --drop {}",
                            *recorded, name, consumer_name));
  }
  if (has_servers && is_local(provider) && !fs::is_directory(provider.path)) {
    throw Error(ErrorCode::not_found,
                fmt::format("the database has servers, but the directory of {} is missing; make it "
                            "if they have all ended",
                            name));
  }
}

}  // namespace

void check_provider(const Database& db, const ProviderChoice& provider) {
  check(db.snapshot(), provider, false);
}

void claim_provider(const Database& db, const ProviderChoice& provider) {
  const bool another_is_running = db.consumer_is_active(consumer_name);
  db.write({}, [&](WriteTxn& txn) {
    check(txn, provider, another_is_running);
    // Before any server has a row, so that a kill cannot leave rows with no directory.
    if (is_local(provider)) fs::create_directories(provider.path);
    const std::string name = canonical_name(provider);
    if (txn.note(consumer_name, note_key) != name) txn.set_note(consumer_name, note_key, name);
  });
}

}  // namespace wakedb::autoscale
