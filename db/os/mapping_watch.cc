#include "os/mapping_watch.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <memory>
#include <sstream>
#include <tuple>
#include <utility>

#include "os/system_error.h"

namespace wakedb::detail {

/// All that runs in the handler is a lock-free atomic or a plain system call.
struct BusHandler {
  using Slot = MappingWatch::Slot;

  static inline std::atomic<Slot*> slots = nullptr;
  static inline struct sigaction previous{};
  /// The program would have the default action by now, if it were not for this handler.
  static inline std::atomic<bool> previous_is_gone = false;
  static inline std::uintptr_t page_bytes = 0;

  static int install() {
    page_bytes = static_cast<std::uintptr_t>(::getpagesize());
    if (::sigaction(SIGBUS, nullptr, &previous) != 0) return errno;
    return take_signal();
  }

  static int take_signal() {
    struct sigaction own{};
    own.sa_sigaction = handle;
    own.sa_mask = previous.sa_mask;
    own.sa_flags = SA_SIGINFO | SA_ONSTACK | (previous.sa_flags & (SA_RESTART | SA_NODEFER));
    return ::sigaction(SIGBUS, &own, nullptr) == 0 ? 0 : errno;
  }

  /// A program may reset every signal, as a daemon does after a fork. A handler that has replaced
  /// this one must stay, since it may call this one, and the two would then call each other.
  static void take_signal_back() {
    struct sigaction current{};
    if (::sigaction(SIGBUS, nullptr, &current) != 0 || current.sa_handler != SIG_DFL) return;
    previous_is_gone = true;
    take_signal();
  }

  static Slot* watch(std::uintptr_t begin, std::uintptr_t end, long thread, int descriptor,
                     MappingWatch::Ending ending) {
    static const int error = install();
    if (error != 0) throw_system_error(error, "install", "a handler for SIGBUS");
    take_signal_back();
    Slot* slot = slots;
    while (slot != nullptr && (slot->taken || slot->taken.exchange(true))) slot = slot->next;
    if (slot == nullptr) {
      slot = new Slot;
      slot->next = slots;
      while (!slots.compare_exchange_weak(slot->next, slot)) {
      }
    }
    slot->ending = std::move(ending);
    slot->descriptor = descriptor;
    slot->faulted = false;
    // In this order, find() cannot pair the new thread with the old range.
    slot->begin = begin;
    slot->thread = thread;
    slot->end = end;
    return slot;
  }

  static Slot* find(std::uintptr_t address) {
    Slot* of_this_thread = nullptr;
    for (Slot* slot = slots; slot != nullptr; slot = slot->next) {
      // The start is read twice, in case the slot goes to another mapping meanwhile.
      const std::uintptr_t begin = slot->begin;
      if (address < begin || address >= slot->end) continue;
      const long thread = slot->thread;
      if (begin != slot->begin) continue;
      if (thread == 0) return slot;
      if (thread == ::syscall(SYS_gettid)) of_this_thread = slot;
    }
    return of_this_thread;
  }

  /// Not through mmap(), which ThreadSanitizer would take for a write that races with readers.
  static bool map_over(std::uintptr_t address, std::uintptr_t bytes, long flags, long descriptor) {
    return ::syscall(SYS_mmap, address, bytes, long{PROT_READ}, flags | MAP_FIXED, descriptor,
                     0L) != -1;
  }

  static void handle(int number, siginfo_t* info, void* context) {
    const int saved_errno = errno;
    const auto address = std::bit_cast<std::uintptr_t>(info->si_addr);
    if (Slot* slot = info->si_code == BUS_ADRERR ? find(address) : nullptr) {
      slot->faulted = true;
      if (slot != MappingWatch::being_read ||
          !map_over(address - address % page_bytes, page_bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1)) {
        std::ignore = ::write(STDERR_FILENO, slot->ending.line.data(), slot->ending.line.size());
        ::_exit(slot->ending.exit_code);
      }
    } else {
      pass_on(number, info, context);
    }
    errno = saved_errno;
  }

  static void pass_on(int number, siginfo_t* info, void* context) {
    const bool was_sent = info->si_code <= 0;
    const auto handler = previous_is_gone ? SIG_DFL : previous.sa_handler;
    if (handler == SIG_IGN && was_sent) return;
    if (handler == SIG_IGN || handler == SIG_DFL) {
      std::ignore = std::signal(number, SIG_DFL);
      std::ignore = std::raise(number);
      return;
    }
    const auto flags = static_cast<unsigned>(previous.sa_flags);
    if ((flags & SA_RESETHAND) != 0) previous_is_gone = true;
    if ((flags & SA_SIGINFO) != 0) {
      previous.sa_sigaction(number, info, context);
    } else {
      handler(number);
    }
  }
};

MappingWatch::Ending MappingWatch::Ending::damaged(std::string_view message) {
  return {fmt::format("wakedb: {}\n", message), 3};
}

MappingWatch::Ending MappingWatch::Ending::full_disk(std::string_view path) {
  return {fmt::format("wakedb: cannot write {}: the disk is full, unless another program has cut "
                      "that file short. Free some space on that disk, and run this program again\n",
                      path),
          1};
}

MappingWatch::MappingWatch(Mapping mapping, std::size_t bytes, const Ending& ending, int descriptor)
    : mapping_(std::move(mapping)),
      slot_(BusHandler::watch(std::bit_cast<std::uintptr_t>(mapping_.get()),
                              std::bit_cast<std::uintptr_t>(mapping_.get()) + bytes, 0, descriptor,
                              ending)) {}

MappingWatch::MappingWatch(const Ending& ending)
    : slot_(BusHandler::watch(0, UINTPTR_MAX, ::syscall(SYS_gettid), -1, ending)) {}

MappingWatch::~MappingWatch() {
  slot_->end = 0;
  slot_->taken = false;
}

// Views of those pages may be in the program's hands, and must fault again instead of showing
// zeros.
void MappingWatch::Slot::remove_zeros() const {
  BusHandler::map_over(begin, end - begin, MAP_SHARED, descriptor);
}

Mapping MappingWatch::watched(Mapping mapping, std::size_t bytes, const Ending& ending) {
  char* const start = mapping.get();
  return {std::make_shared<MappingWatch>(std::move(mapping), bytes, ending), start};
}

std::vector<Mapping> MappingWatch::others_like(const Mapping& probe, std::size_t least_bytes,
                                               const Ending& ending) {
  struct Range {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    /// Its device, inode and name.
    std::string file;
  };
  std::vector<Range> ranges;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    // Only shared mappings matter, and the last of the four permissions says which those are.
    if (line.at(line.find(' ') + 4) != 's') continue;
    Range& range = ranges.emplace_back();
    char dash = 0;
    std::string skipped;
    std::istringstream fields(line);
    fields >> std::hex >> range.begin >> dash >> range.end >> skipped >> skipped;
    std::getline(fields, range.file);
  }
  const auto own =
      std::ranges::find(ranges, std::bit_cast<std::uintptr_t>(probe.get()), &Range::begin);
  std::vector<Mapping> others;
  for (const Range& range : ranges) {
    if (own == ranges.end() || range.begin == own->begin || range.file != own->file) continue;
    if (range.end - range.begin < least_bytes) continue;
    const Mapping unowned(Mapping(), std::bit_cast<char*>(range.begin));
    others.push_back(watched(unowned, range.end - range.begin, ending));
  }
  return others;
}

}  // namespace wakedb::detail
