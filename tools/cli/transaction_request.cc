#include "transaction_request.h"

#include <fmt/format.h>
#include <wakedb/json.h>
#include <wakedb/limits.h>

#include <algorithm>
#include <initializer_list>

#include "json_number.h"
#include "program/json_parts.h"
#include "program/terminal_text.h"
#include "refuse.h"
#include "row_edit.h"

namespace wakedb::cli {
namespace {

// An object's members, by name. One that is null is absent.
class Members {
 public:
  explicit Members(std::string_view object) : members_(program::json_members(object)) {}

  // Refuses a member that is not among `names`, or is repeated.
  void allow(std::string_view owner, std::initializer_list<std::string_view> names) const {
    for (auto member = members_.begin(); member != members_.end(); ++member) {
      if (std::ranges::find(names, member->name) == names.end()) {
        std::string known;
        for (const std::string_view name : names) known.append(", ").append(name);
        refuse(fmt::format("unknown member \"{}\"; {} may have {}",
                           program::clipped(member->name, 64), owner, known.substr(2)));
      }
      if (std::ranges::find(members_, member->name, &program::JsonMember::name) != member) {
        refuse(fmt::format("member \"{}\" is repeated", member->name));
      }
    }
  }

  bool has(std::string_view name) const { return !find(name).empty(); }

  std::string_view object(std::string_view name) const { return require(name, '{', "an object"); }
  std::string_view array(std::string_view name) const { return require(name, '[', "an array"); }

  std::string text(std::string_view name) const {
    return has(name) ? program::json_unquoted(require(name, '"', "a string")) : std::string();
  }

  std::optional<std::uint64_t> number(std::string_view name) const {
    const std::string_view value = find(name);
    if (value.empty()) return std::nullopt;
    const auto parsed = json_whole_number(value);
    if (!parsed) {
      refuse(fmt::format("member \"{}\" must be a whole number from 0 to {}", name, UINT64_MAX));
    }
    return parsed;
  }

 private:
  std::string_view find(std::string_view name) const {
    const auto member = std::ranges::find(members_, name, &program::JsonMember::name);
    return member == members_.end() || member->value == "null" ? "" : member->value;
  }

  std::string_view require(std::string_view name, char opening, std::string_view kind) const {
    const std::string_view value = find(name);
    if (value.empty()) refuse(fmt::format("member \"{}\" is missing", name));
    if (value[0] != opening) refuse(fmt::format("member \"{}\" must be {}", name, kind));
    return value;
  }

  std::vector<program::JsonMember> members_;
};

template <typename Action>
void within_op(std::size_t ordinal, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("op {}: {}", ordinal + 1, error.what()));
  }
}

}  // namespace

TransactionRequest::TransactionRequest(std::string_view object) {
  const Members members(object);
  members.allow("a transaction", {"type", "actor", "reason", "index", "ops"});
  type_ = members.text("type");
  actor_ = members.text("actor");
  reason_ = members.text("reason");
  index_ = members.number("index");
  for (const std::string_view op : program::json_elements(members.array("ops"))) {
    within_op(ops_.size(), [&] { ops_.emplace_back(op); });
  }
}

void TransactionRequest::perform(WriteTxn& txn) const {
  const Schema schema = txn.schema();
  for (std::size_t ordinal = 0; ordinal < ops_.size(); ++ordinal) {
    within_op(ordinal, [&] { ops_[ordinal].perform(txn, schema); });
  }
}

TransactionRequest::Op::Op(std::string_view object) {
  if (object[0] != '{') refuse("it must be an object");
  const Members members(object);
  if (members.has("put")) {
    members.allow("a put", {"put", "row", "if_revision"});
    table = members.text("put");
    fields = members.object("row");
  } else if (members.has("patch")) {
    members.allow("a patch", {"patch", "key", "set", "if_revision"});
    kind = Kind::patch;
    table = members.text("patch");
    key = members.array("key");
    fields = members.object("set");
  } else if (members.has("delete")) {
    members.allow("a delete", {"delete", "key", "if_revision"});
    kind = Kind::erase;
    table = members.text("delete");
    key = members.array("key");
  } else {
    members.allow("an op", {"put", "patch", "delete", "row", "key", "set", "if_revision"});
    refuse(R"(it needs one of the members "put", "patch" and "delete", naming a table)");
  }
  if_revision = members.number("if_revision");
}

void TransactionRequest::Op::perform(WriteTxn& txn, const Schema& schema) const {
  const TableDef& definition = schema.table(table);
  if (kind == Kind::put) {
    const RowEdit edit(definition, fields);
    const bool may_keep = definition.object->holds_secret || definition.object->holds_event_omit;
    return write(txn, edit, may_keep ? edit.find_stored(txn) : std::nullopt);
  }
  if (key.size() > limits::row_bytes) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("the key is over the limit of {} bytes", limits::primary_key_bytes));
  }
  const RowBuffer key_buffer = key_from_json(definition, key);
  const Row key_row = key_buffer.row();
  if (kind == Kind::erase) {
    if_revision ? txn.erase_if(*if_revision, definition, key_row) : txn.erase(definition, key_row);
    return;
  }
  const std::optional<Row> row = txn.get(definition, key_row);
  if (!row) {
    throw Error(ErrorCode::not_found,
                fmt::format(R"(table "{}" has no row "{}" to patch)", table, key_text(key_row)));
  }
  write(txn, RowEdit(definition, fields), row);
}

void TransactionRequest::Op::write(WriteTxn& txn, const RowEdit& edit,
                                   const std::optional<Row>& stored) const {
  // An edit that was made from an older row must fail as a conflict, whatever else it runs into.
  if (stored && if_revision && *if_revision != stored->modified) txn.put_if(*if_revision, *stored);
  const Keep keep = kind == Kind::put ? Keep::hidden_fields : Keep::other_fields;
  const RowBuffer row = stored ? edit.applied_to(*stored, keep) : edit.new_row();
  if_revision ? txn.put_if(*if_revision, row.row()) : txn.put(row.row());
}

}  // namespace wakedb::cli
