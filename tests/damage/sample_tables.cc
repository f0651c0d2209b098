#include "damage/sample_tables.h"

#include <cstdio>
#include <stdexcept>

#include "store/free_pages.h"
#include "store/meta_pages.h"

namespace wakedb::testing {
namespace {

using detail::Space;

constexpr Space small_rows = 16;
constexpr Space index_entries = 17;
constexpr Space wide_keys = 18;
constexpr Space long_keys = 19;
constexpr Space large_rows = 20;

}  // namespace

void Batch::write(const detail::Checkpoint& tables) const {
  detail::CheckpointWriter writer(tables);
  if (cleared) writer.erase_first(*cleared, SIZE_MAX);
  for (const auto& [key, wanted] : entries) {
    if (!wanted) {
      writer.erase(key);
    } else if (const detail::Entry entry{wanted->data, 0, wanted->modified};
               key.size() % 16 == 0 || !writer.holds(key, entry)) {
      writer.put(key, entry);
    }
  }
  writer.commit();
}

void Batch::apply(TablesModel& model) const {
  if (cleared) {
    const auto range = detail::KeyRange::starting_with(*cleared);
    model.erase(model.lower_bound(range.low), model.lower_bound(range.high));
  }
  for (const auto& [key, entry] : entries) {
    if (entry) {
      model[key] = *entry;
    } else {
      model.erase(key);
    }
  }
}

bool Batch::changes(const std::string& key) const {
  return detail::space_of(key) == cleared || entries.contains(key);
}

SampleTables::SampleTables(std::mt19937_64& random) : random_(random) {
  location.database_id = random();
  detail::Checkpoint::create(location, path, options);
  const detail::Checkpoint tables = open();
  const auto everything = detail::KeyRange::everything();
  std::optional<detail::CheckpointReader> reader(std::in_place, tables);
  for (detail::CheckpointCursor cursor(*reader, everything, detail::Direction::forward);
       cursor.valid(); cursor.advance()) {
    model[std::string(cursor.key())] = {std::string(cursor.entry().data)};
  }
  reader.reset();
  // The last id is 7 or 10, in which one flipped bit can swap the order of the meta pages.
  const int commits = random() % 2 == 0 ? 6 : 9;
  for (int commit = 0; commit < commits; ++commit) {
    Batch batch = random_batch(model, commit == 0 ? 0 : 10);
    batch.cleared.reset();
    for (int i = 0; i < (commit == 0 ? 400 : 20); ++i) {
      const std::string key = random_key();
      batch.entries[key] = random_entry(key);
    }
    batch.write(tables);
    batch.apply(model);
  }
  content = read_file(path);
  find_fields();
}

detail::Checkpoint SampleTables::open() const { return {location, path, options, nullptr}; }

void SampleTables::restore() const {
  std::remove(path.c_str());
  write_file(path, content);
}

std::string SampleTables::random_key() {
  const std::string name = std::to_string(1000 + random_() % 400);
  switch (random_() % 10) {
    case 0:
    case 1:
      return detail::make_key(small_rows, name);
    case 2:
    case 3:
      return detail::make_key(index_entries, name + "indexed");
    case 4:
      return detail::make_key(long_keys, name.substr(0, 3) + std::string(500, 'l') + name);
    case 5:
      return detail::make_key(large_rows, name.substr(3));
    default:
      return detail::make_key(wide_keys, name + std::string(470, 'w'));
  }
}

ModelEntry SampleTables::random_entry(const std::string& key) {
  const Space space = detail::space_of(key);
  if (space == index_entries) return {};
  // The versions of a large row have one size, so that an earlier one could pass for it.
  const std::size_t bytes =
      space == large_rows ? 2500 + 700 * static_cast<std::size_t>(key[2] - '0') : random_() % 200;
  return {std::string(bytes, static_cast<char>('a' + random_() % 26)), ++revision_};
}

Batch SampleTables::random_batch(const TablesModel& present, int changes) {
  Batch batch;
  if (random_() % 8 == 0) batch.cleared = static_cast<Space>(small_rows + random_() % 5);
  for (int change = 0; change < changes; ++change) {
    const std::string key = random_key();
    if (random_() % 4 != 0) {
      batch.entries[key] = random_entry(key);
      continue;
    }
    // A run of erases empties pages, which LMDB then evens out with their neighbours.
    auto erased = present.lower_bound(key);
    for (auto run = 1 + random_() % (random_() % 8 == 0 ? 40 : 6);
         run > 0 && erased != present.end(); --run, ++erased) {
      batch.entries[erased->first] = std::nullopt;
    }
  }
  return batch;
}

void SampleTables::add_fields(const std::string& kind, const detail::Page& page, bool is_leaf) {
  const std::uint64_t start = page.number() * page_bytes;
  std::vector<Field>& own = fields[kind];
  own.insert(own.end(), {{start, 8}, {start + 10, 2}, {start + 12, 2}, {start + 14, 2}});
  for (std::size_t index = 0; index < page.size(); ++index) {
    const std::string_view key = page.key(index);
    const std::uint64_t key_at =
        start + static_cast<std::uint64_t>(key.data() - page.bytes().data());
    own.insert(own.end(), {{start + 16 + 2 * index, 2}, {key_at - 8, 1}, {key_at - 8, 8}});
    if (!key.empty()) own.insert(own.end(), {{key_at, 8}, {key_at, key.size()}});
    if (!is_leaf) continue;
    const detail::PageRun run = page.overflow(index);
    const std::uint64_t value_bytes = page.value(index).size();
    if (run.count == 0) {
      own.insert(own.end(), {{key_at + key.size(), 8}, {key_at + key.size(), value_bytes}});
      // The low byte of a page's number leads to another page, and the rest out of the file.
      for (std::uint64_t at = 0; kind == "free list" && at < value_bytes; at += 8) {
        own.push_back({key_at + key.size() + at, 1});
      }
      continue;
    }
    const std::uint64_t run_at = run.first * page_bytes;
    std::vector<Field>& large = fields["overflow"];
    large.insert(large.end(), {{key_at + key.size(), 1}, {key_at + key.size(), 8}});
    large.insert(large.end(), {{run_at, 16}, {run_at + 12, 1}, {run_at + 16, value_bytes}});
  }
}

void SampleTables::find_fields() {
  const auto file = location.files.open(path, detail::FileSystem::Access::read);
  const auto metas = detail::read_meta_pages(*file, path);
  const detail::MetaPage& meta = metas[metas[1].transaction > metas[0].transaction ? 1 : 0];
  if (meta.main.depth < 3) throw std::logic_error("the sample's tree is too shallow");
  const detail::Pages pages(path, file->map(content.size()), content.size(), meta);
  page_bytes = pages.page_bytes();

  for (const std::uint64_t start : {std::uint64_t{0}, page_bytes}) {
    for (std::uint64_t at = 0; at < sizeof meta; at += 8) {
      fields["meta"].insert(fields["meta"].end(), {{start + at, 1}, {start + at, 8}});
    }
  }
  const auto add_tree = [&](const auto& self, std::uint64_t number, unsigned height,
                            bool is_main) -> void {
    const detail::Page page = pages.page(number, height);
    add_fields(!is_main ? "free list" : height == 0 ? "leaf" : "branch", page, height == 0);
    for (std::size_t index = 0; height > 0 && index < page.size(); ++index) {
      self(self, page.child(index), height - 1, is_main);
    }
  };
  add_tree(add_tree, meta.main.root, meta.main.depth - 1U, true);
  add_tree(add_tree, meta.free.root, meta.free.depth - 1U, false);
  const detail::PageSet free = detail::read_free_pages(pages);
  for (std::uint64_t page = 0; page < pages.count(); ++page) {
    if (free.contains(page) && page != meta.free.root) {
      fields["free"].push_back({page * page_bytes, page_bytes});
    }
  }
}

}  // namespace wakedb::testing
