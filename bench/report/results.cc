#include "report/results.h"

#include <fmt/format.h>

#include <cmath>

namespace wakedb::bench {
namespace {

bool reaches(double value, double bound, const Quantity& quantity) {
  return quantity.less_is_better ? value <= bound : value >= bound;
}

Verdict judge(const Target& target, double value, bool has_every_rival) {
  if (target.must && !reaches(value, *target.must, target.quantity)) return Verdict::missed;
  if (!has_every_rival) return Verdict::open;
  if (target.aim && reaches(value, *target.aim, target.quantity)) return Verdict::aim_met;
  return target.must ? Verdict::met : Verdict::below_aim;
}

}  // namespace

void Results::add(const std::string& benchmark, const Figures& figures) {
  for (const auto& [figure, value] : figures) values_[{benchmark, figure}].push_back(value);
}

std::optional<Spread> Results::spread(const std::string& benchmark,
                                      const std::string& figure) const {
  const auto found = values_.find({benchmark, figure});
  if (found == values_.end()) return std::nullopt;
  return spread_of(found->second);
}

std::optional<Standing> Results::standing(const Target& target) const {
  const auto own = spread(target.subject, target.quantity.figure);
  if (!own) return std::nullopt;
  Standing standing{*own, "", {}, own->median};
  std::size_t measured = 0;
  for (const std::string& name : target.rival_names()) {
    const auto theirs = spread(name, target.quantity.figure);
    if (!theirs) continue;
    if (++measured == 1 || reaches(theirs->median, standing.rivals.median, target.quantity)) {
      standing = {*own, name, *theirs, own->median / theirs->median};
    }
  }
  if (measured == 0 && !target.rivals.empty()) return std::nullopt;
  standing.verdict = judge(target, standing.value, measured == target.rivals.size());
  return standing;
}

std::string brief(double value) {
  if (value == 0 || !std::isfinite(value)) return fmt::format("{}", value);
  // Rounding comes first, since it may carry 999.7 into the thousands.
  double rounded = std::stod(fmt::format("{:.2e}", value));
  const char* unit = "";
  for (const char* larger : {"k", "M"}) {
    if (std::abs(rounded) < 1000) break;
    rounded /= 1000;
    unit = larger;
  }
  const int decimals = 2 - static_cast<int>(std::floor(std::log10(std::abs(rounded))));
  return fmt::format("{:.{}f}{}", rounded, std::max(decimals, 0), unit);
}

std::string label_beside(const std::string& benchmark, const std::string& subject) {
  if (workload_of(benchmark) != workload_of(subject)) return workload_of(benchmark);
  std::string engine = engine_of(benchmark);
  if (engine == "sqlite") return "SQLite";
  if (engine == "rocksdb") return "RocksDB";
  if (engine == "lmdb") return "LMDB";
  return engine;
}

}  // namespace wakedb::bench
