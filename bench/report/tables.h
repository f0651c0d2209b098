#pragma once

#include <string>

#include "report/plan.h"
#include "report/results.h"

namespace wakedb::bench {

/// The report as Markdown, aligned for a terminal too. It leaves out what was not measured.
std::string markdown_tables(const Plan& plan, const Results& results);

}  // namespace wakedb::bench
