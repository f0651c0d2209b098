#include "store/meta_pages.h"

#include <fmt/format.h>
#include <lmdb.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <thread>

#include "os/bytes.h"
#include "store/checkpoint.h"
#include "store/free_pages.h"

namespace wakedb::detail {
namespace {

bool has_plausible_page_size(const MetaPage& page) {
  const std::uint32_t bytes = page.free.page_bytes;
  return std::has_single_bit(bytes) && bytes >= min_page_bytes && bytes <= max_page_bytes;
}

MetaPages copy_meta_pages(const File& file, const std::string& path) {
  const auto first = from_bytes<MetaPage>(file.read_start(sizeof(MetaPage)));
  if (!has_plausible_page_size(first)) {
    report_damaged_page(path, 0, "its size is wrong, or the file was cut");
  }
  const std::size_t bytes = first.free.page_bytes + sizeof(MetaPage);
  const std::string content = file.read_start(bytes);
  if (content.size() < bytes) report_damaged_page(path, 1, "the file was cut");
  return {from_bytes<MetaPage>(content),
          from_bytes<MetaPage>(std::string_view(content).substr(first.free.page_bytes))};
}

/// One flipped bit in an id can make the older page look like the newer. LMDB would then show a
/// version that is sound in itself, but lacks the last commit.
bool are_in_order(const File& file, const std::string& path, const MetaPages& pages) {
  const bool second_is_newer = pages[1].transaction > pages[0].transaction;
  const MetaPage& newer = pages[second_is_newer ? 1 : 0];
  const MetaPage& older = pages[second_is_newer ? 0 : 1];
  if (newer.transaction == 0) return true;
  if (newer.transaction - older.transaction != 1) return false;
  const std::uint64_t bytes =
      (std::max(older.last_page, newer.last_page) + 1) * newer.free.page_bytes;
  const Mapping content =
      MappingWatch::watched(file.map(bytes), bytes, ending_for_cut_tables(path));
  return !replaced(Pages(path, content, bytes, older), Pages(path, content, bytes, newer));
}

}  // namespace

void report_other_lmdb(const std::string& path) {
  report_damaged_tables(
      fmt::format("{} is damaged, unless a program with another build of LMDB than this one's "
                  "({}) wrote it or has it open",
                  path, mdb_version(nullptr, nullptr, nullptr)));
}

void check_meta_page(const std::string& path, const MetaPage& page, std::uint64_t number,
                     std::uint64_t file_bytes) {
  if (page.magic == MetaPage::lmdb_magic && page.version != 1) report_other_lmdb(path);
  const auto is_sound = [](const Tree& tree) {
    return tree.depth < Tree::max_depth && (tree.depth == 0) == (tree.root == Tree::no_root);
  };
  // Both pages of a new file have the id 0.
  const bool has_own_id = page.transaction % 2 == number || page.transaction == 0;
  if (page.header.number != number || page.header.kind != PageKind::meta ||
      page.magic != MetaPage::lmdb_magic || !has_plausible_page_size(page) ||
      (page.free.flags | MDB_NOSUBDIR) != (MDB_INTEGERKEY | MDB_NOSUBDIR) || page.main.flags != 0 ||
      !is_sound(page.free) || !is_sound(page.main) || page.last_page == 0 || !has_own_id) {
    report_damaged_page(path, number, "it is not a valid header of the file");
  }
  if (page.last_page >= file_bytes / page.free.page_bytes) {
    report_damaged_page(path, page.last_page, "the file was cut before it");
  }
}

MetaPages read_meta_pages(const File& file, const std::string& path) {
  // A page that a fold is writing looks damaged for a moment, so a fault counts once it has lasted.
  constexpr int tries = 20;
  for (int tried = 1;; ++tried) {
    try {
      const MetaPages pages = copy_meta_pages(file, path);
      // A fold makes the file longer and shorter again, but never shorter than what was used
      // before, so the length is read last.
      const std::uint64_t file_bytes = file.size();
      for (std::uint64_t number = 0; number < pages.size(); ++number) {
        check_meta_page(path, pages[number], number, file_bytes);
      }
      if (pages[0].free.page_bytes != pages[1].free.page_bytes ||
          !are_in_order(file, path, pages)) {
        report_damaged_page(path, 1, "it does not agree with the file's other header");
      }
      return pages;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::damaged || tried == tries) throw;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
}

}  // namespace wakedb::detail
