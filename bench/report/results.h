#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "figures.h"
#include "report/plan.h"
#include "statistics.h"

namespace wakedb::bench {

enum class Verdict {
  missed,
  /// Not missed, but a rival that was not measured might change that.
  open,
  /// There is only an aim, and it was not reached.
  below_aim,
  met,
  aim_met,
};

/// How a target came out.
struct Standing {
  Spread own;
  /// The best rival that was measured, if the target has any.
  std::string rival;
  Spread rivals;
  /// What the target's bounds apply to: the ratio of the medians, or with no rival the median.
  double value = 0;
  Verdict verdict = Verdict::open;
};

/// The figures of every run so far.
class Results {
 public:
  void add(const std::string& benchmark, const Figures& figures);

  /// Empty if no run gave that figure.
  std::optional<Spread> spread(const std::string& benchmark, const std::string& figure) const;

  /// Empty if the subject, or every one of its rivals, was not measured.
  std::optional<Standing> standing(const Target& target) const;

 private:
  std::map<std::pair<std::string, std::string>, std::vector<double>> values_;
};

/// Three significant digits, with k or M for thousands and millions: 0.0512, 7.30, 646k.
std::string brief(double value);

/// An engine's name as its makers write it; or the workload, where that is not `subject`'s.
std::string label_beside(const std::string& benchmark, const std::string& subject);

}  // namespace wakedb::bench
