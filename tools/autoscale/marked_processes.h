#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wakedb::autoscale {

// A local server's environment has a variable that names it. All that it starts inherits that, and
// so can be found after the server itself has ended, with no process id being stored.

/// This process's environment, with `mark` as the value of that variable.
std::vector<std::string> environment_with_mark(std::string_view mark);

/// The ids of the running processes that have `mark`, among those that this user may inspect.
std::vector<int> marked_processes(std::string_view mark);

}  // namespace wakedb::autoscale
