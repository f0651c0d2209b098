#include "topology.h"

#include <fmt/format.h>
#include <wakedb/json.h>
#include <wakedb/limits.h>

#include "firewall.wakedb.h"

namespace wakedb::firewall {
namespace {

std::string quoted(std::string_view text) {
  constexpr std::size_t most_shown = 64;
  std::string out;
  append_json_string(out, text.substr(0, most_shown));
  return text.size() > most_shown ? out + "..." : out;
}

void add_ports(const auto& unit, Wants& wants) {
  std::string first_malformed;
  std::size_t malformed = 0;
  for (const std::string_view text : unit.ports()) {
    if (const std::optional<Port> port = parse_port(text)) {
      wants.ports.insert(*port);
    } else if (malformed++ == 0) {
      first_malformed = quoted(text);
    }
  }
  if (malformed == 0) return;
  wants.mistakes.insert(fmt::format(
      "unit {}: skipped {}{} (a port is 1 to 65535, then /tcp or /udp)", quoted(unit.name()),
      first_malformed, malformed > 1 ? fmt::format(" and {} more", malformed - 1) : ""));
}

}  // namespace

// A reference that is too long to be a key merely dangles.
template <typename Table>
auto Topology::find(const Table& table, std::string_view key) const {
  ++rows_read_;
  return key.size() <= limits::primary_key_bytes ? snapshot_.get(table, key) : std::nullopt;
}

void Topology::check_schema() const {
  const Schema theirs = snapshot_.schema();
  for (const TableDef& table : schema().tables()) {
    if (theirs.find_table(table.name) == nullptr) {
      throw Error(ErrorCode::schema_mismatch,
                  fmt::format("the database has no table \"{}\"; create it with the schema that "
                              "\"wakedb-firewall schema\" prints",
                              table.name));
    }
  }
  snapshot_.scan(machines.by_instance).first();
  snapshot_.scan(services).first();
  snapshot_.scan(units.by_machine).first();
  snapshot_.scan(units.by_service).first();
}

Names Topology::all_machines() const {
  Names names;
  for (const auto machine : snapshot_.scan(machines)) names.emplace(machine.id());
  rows_read_ += names.size();
  return names;
}

Names Topology::machines_naming(std::string_view instance) const {
  Names names;
  for (const auto machine : snapshot_.scan(machines.by_instance, instance)) {
    names.emplace(machine.id());
  }
  rows_read_ += names.size();
  return names;
}

std::string_view Topology::instance_of(std::string_view machine) const {
  const auto row = find(machines, machine);
  return row ? row->instance_id() : std::string_view();
}

void Topology::add_affected(const Event& event, Names& affected) const {
  if (const auto machine = event.row(machines)) affected.emplace(machine->id());
  for (const auto& unit : {event.before(units), event.after(units)}) {
    if (unit && unit->has_machine()) affected.emplace(unit->machine());
  }

  const auto is_exposed = [](const auto& service) { return service && service->exposed(); };
  if (is_exposed(event.before(services)) == is_exposed(event.after(services))) return;
  for (const auto unit : snapshot_.scan(units.by_service, event.row(services)->name())) {
    ++rows_read_;
    if (unit.has_machine()) affected.emplace(unit.machine());
  }
}

void Topology::add_wants(std::string_view machine, Wants& wants) const {
  const auto row = find(machines, machine);
  if (!row || row->life() == Life::dead) return;
  for (const auto unit : snapshot_.scan(units.by_machine, machine)) {
    ++rows_read_;
    if (unit.life() == Life::dead || !unit.has_service()) continue;
    const auto service = find(services, unit.service());
    if (service && service->exposed()) add_ports(unit, wants);
  }
}

}  // namespace wakedb::firewall
