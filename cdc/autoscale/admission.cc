#include "admission.h"

#include <fmt/format.h>

#include <algorithm>

#include "row_forms.h"

namespace wakedb::autoscale {
namespace {

void require_plain(std::string_view field, std::string_view text) {
  if (is_plain_name(text)) return;
  throw Refusal(fmt::format("{} is \"{:.120}\", but must be {}", field, text, plain_name_rule));
}

void admit_balancer(const std::string& name, const Configuration& configuration) {
  require_plain("lb", name);
  if (configuration.balancers) return;
  throw Refusal(fmt::format("it uses the load balancer \"{}\", but the settings name none", name));
}

void admit_group(const rows::Group& group, const Configuration& configuration) {
  const std::int64_t most = std::min(configuration.max_servers, max_count);
  if (group.count > most) {
    throw Refusal(fmt::format("count is {}, over the max-servers limit of {}", group.count, most));
  }
  // A group can always be emptied, even if its kind of server can no longer be made.
  if (group.count > 0) {
    require_plain("launch_config", group.launch_config.value_or(""));
    configuration.servers->check(*group.launch_config);
  }
  for (const Attachment& attachment : attachments_of(group)) {
    admit_balancer(attachment.lb, configuration);
    if (attachment.port == 0) {
      throw Refusal(fmt::format("the load balancer \"{}\" needs a port", attachment.lb));
    }
    if (attachment.condition > Condition::disabled) {
      throw Refusal(fmt::format("the load balancer \"{}\" has no known condition", attachment.lb));
    }
    configuration.balancers->check(attachment);
  }
}

}  // namespace

void admit(const GroupRecords& records, const Configuration& configuration) {
  require_plain("name", records.name());
  if (records.group()) admit_group(*records.group(), configuration);

  // The autoscaler wrote these rows, but anybody could have.
  if (records.fleet()) {
    for (const std::string& lb : records.fleet()->load_balancers) admit_balancer(lb, configuration);
  }
  for (const rows::Server* server : records.servers()) {
    require_plain("a server's id", server->id);
    if (server->state == rows::Phase::creating) {
      require_plain("a server's launch_config", server->launch_config);
    }
    if (!server->address.empty() && !is_ip_address(server->address)) {
      throw Refusal(fmt::format("the address of server \"{}\" is not an IP address", server->id));
    }
  }
}

}  // namespace wakedb::autoscale
