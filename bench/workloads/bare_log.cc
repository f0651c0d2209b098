#include "workloads/bare_log.h"

#include <fcntl.h>
#include <unistd.h>

#include "model.h"
#include "require.h"
#include "workloads/workload.h"

namespace wakedb::bench {
namespace {

// A page at a time, so that the kernel caches the file in the smallest units, which sync fastest.
constexpr std::size_t zeroing_bytes = 4096;

/// It leaves no work for later, so a short run will do.
constexpr std::size_t limit_shortening = 10;

}  // namespace

BareLog::BareLog(const Run& run, std::size_t commits)
    : file_(::open((run.workspace().make_scratch() + "/log").c_str(), O_RDWR | O_CREAT, 0600)),
      record_(run.settings().logged_change_bytes(), 'x') {
  require_call(file_ >= 0, "cannot create a file");
  const std::string zeros(zeroing_bytes, '\0');
  for (std::size_t offset = 0; offset < commits * record_.size(); offset += zeros.size()) {
    write_at(offset, zeros);
  }
  run.workspace().sync();
}

BareLog::~BareLog() { ::close(file_); }

void BareLog::commit() {
  write_at(end_, record_);
  require_call(::fdatasync(file_) == 0, "cannot sync a file");
  end_ += record_.size();
}

void BareLog::check() const {
  std::string found = record_;
  for (std::size_t offset = 0; offset < end_; offset += found.size()) {
    const ssize_t read = ::pread(file_, found.data(), found.size(), static_cast<off_t>(offset));
    require(read == std::ssize(found) && found == record_, "the file lacks a commit");
  }
}

void BareLog::write_at(std::size_t offset, const std::string& bytes) const {
  const ssize_t written = ::pwrite(file_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
  require_call(written == std::ssize(bytes), "cannot write a file");
}

void write_limit(Run& run) {
  std::vector<double> latencies(batches_in(run.settings().changes, limit_shortening));
  BareLog log(run, latencies.size());
  run.time([&] {
    for (double& latency : latencies) latency = microseconds_for([&] { log.commit(); });
    return latencies.size();
  });
  run.record_latencies(std::move(latencies));
  log.check();
}

}  // namespace wakedb::bench
