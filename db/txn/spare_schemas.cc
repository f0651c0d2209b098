#include "txn/spare_schemas.h"

#include <string>

#include "os/bytes.h"
#include "os/hash.h"

namespace wakedb::detail {
namespace {

/// The record follows, padded with zeros to 8 bytes.
struct SpareSchemaHeader {
  /// Of the record, seeded with the database's id.
  std::uint64_t checksum = 0;
  std::uint64_t record_bytes = 0;
};

std::string spare_schemas_file(const Location& location) {
  const auto file = location.files.open(location / names::schemas, FileSystem::Access::read);
  return file ? file->read_start(file->size()) : std::string();
}

}  // namespace

void keep_spare_schemas(const Location& location, const StoreView& view) {
  if (view.head().floor == 0) return;
  std::string content;
  for (StoreCursor schemas(view, KeyRange::starting_with(spaces::schemas)); schemas.valid();
       schemas.advance()) {
    const std::string_view record = schemas.entry().data;
    content += bytes_of(SpareSchemaHeader{hash(record, location.database_id), record.size()});
    content += record;
    content.resize(padded(content.size()));
  }
  if (content == spare_schemas_file(location)) return;

  const std::string unfinished = location / names::unfinished_schemas;
  location.files.remove(unfinished);
  const auto file = location.files.create(unfinished, location.permissions);
  file->write_bytes(0, content);
  file->sync();
  location.files.replace(unfinished, location / names::schemas);
  location.files.sync_directory(location.path);
}

void read_spare_schemas(const Location& location,
                        const std::function<void(std::string_view)>& visit) {
  const std::string content = spare_schemas_file(location);
  for (std::string_view rest = content; rest.size() > sizeof(SpareSchemaHeader);) {
    const auto header = from_bytes<SpareSchemaHeader>(rest);
    rest.remove_prefix(sizeof header);
    const std::string_view record = rest.substr(0, header.record_bytes);
    if (hash(record, location.database_id) == header.checksum) visit(record);
    rest.remove_prefix(std::min<std::size_t>(rest.size(), padded(record.size())));
  }
}

}  // namespace wakedb::detail
