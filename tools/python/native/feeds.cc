// The log, subscriptions and consumers.

#include <array>

#include "tables.h"

namespace wakedb::python {
namespace {

Object op_name(std::int32_t op) {
  constexpr std::array<std::string_view, 4> names{"insert", "update", "delete", "snapshot"};
  return name_of(names.at(static_cast<std::size_t>(op)));
}

Object time_object(std::int64_t time_us) { return call(package_value("time_at").get(), time_us); }

Object position_object(wakedb_position position) {
  return call(package_value("Position").get(), position.revision, position.chain);
}

Object entry_object(const wakedb_log_entry& entry) {
  const Object time = time_object(entry.time_us);
  const Object type = object_of(view_of(entry.type));
  const Object actor = object_of(view_of(entry.actor));
  const Object reason = object_of(view_of(entry.reason));
  const Object change_type = package_value("Change");
  Object changes(PyList_New(0));
  for (const wakedb_change* change : std::span(entry.changes, entry.count)) {
    append(changes, call(change_type.get(), op_name(change->op), name_of(change->table->name),
                         key_of(change->after != nullptr ? *change->after : *change->before),
                         dict_of(change->before), dict_of(change->after), entry.position.revision,
                         time, type, actor, reason, change->past_erased));
  }
  return call(package_value("Transaction").get(), position_object(entry.position), time, type,
              actor, reason, entry.has_index ? object_of(entry.index) : none(), std::move(changes),
              tuple_of_names(entry.schema_changes), tuple_of_names(entry.erased_changes));
}

Object batch_object(const wakedb_batch& batch) {
  Object events(PyList_New(0));
  for (const wakedb_event* event : std::span(batch.events, batch.count)) {
    append(events, event_object(*event));
  }
  return call(package_value("Batch").get(), std::move(events), batch.position.revision,
              batch.position.chain, batch.index, batch.time_us, view_of(batch.actor),
              view_of(batch.reason), batch.is_snapshot, batch.starts_snapshot, batch.ends_snapshot,
              tuple_of_names(batch.erased_topics));
}

wakedb_log_filter log_filter(Keywords& given) {
  return {.size = sizeof(wakedb_log_filter),
          .after = given["after"].point(),
          .to = given["to"].point(),
          .reverse = given["reverse"].flag(),
          .tables = given.names("tables"),
          .types = given.names("types"),
          .actors = given.names("actors"),
          .fields = given.names("fields")};
}

Object open_log(Arguments arguments) {
  Keywords given(arguments[1]);
  const wakedb_log_filter filter = log_filter(given);
  return open_handle<wakedb_log>(wakedb_log_open, arguments[0].handle<wakedb_db>(), &filter);
}

Object open_history(Arguments arguments) {
  const wakedb_table* table = find_table(arguments[0], arguments[1]);
  const PrimaryKey key(table, arguments[2]);
  Keywords given(arguments[3]);
  const wakedb_log_filter filter = log_filter(given);
  return open_handle<wakedb_log>(wakedb_history_open, arguments[0].handle<wakedb_db>(), table,
                                 key.data(), key.size(), &filter);
}

Object next_entry(Arguments arguments) {
  auto* log = arguments[0].handle<wakedb_log>();
  const wakedb_log_entry* entry = nullptr;
  wait_or_raise(log, WAKEDB_FOREVER, [&](auto slice, auto error) {
    wakedb_log_next(log, slice, nullptr, &entry, error);
  });
  return entry != nullptr ? entry_object(*Result<wakedb_log_entry>(entry)) : none();
}

void set_start(wakedb_subscribe_options& options, Argument start) {
  if (PyUnicode_Check(start.get())) {
    const std::string_view place = text_in(start.get());
    options.start = place == "now"        ? WAKEDB_START_NOW
                    : place == "floor"    ? WAKEDB_START_FLOOR
                    : place == "snapshot" ? WAKEDB_START_SNAPSHOT
                                          : WAKEDB_START_DEFAULT;
    if (options.start != WAKEDB_START_DEFAULT) return;
    raise_error("invalid_argument", R"(start must be "now", "floor" or "snapshot")");
  }
  if (start.given()) raise(PyExc_TypeError, "start must be a str; give a revision as `after`");
}

wakedb_subscribe_options subscribe_options(Keywords& given) {
  wakedb_subscribe_options options{};
  options.size = sizeof options;
  options.topics = given.names("topics");
  options.namespaces = given.names("namespaces");
  options.types = given.names("types");
  set_start(options, given["start"]);
  if (given["after"].given()) {
    if (given["start"].given()) raise_error("invalid_argument", "give either start or after");
    options.start =
        given["chain"].given() ? WAKEDB_START_AFTER_POSITION : WAKEDB_START_AFTER_REVISION;
    options.after = {given["after"].count(), given["chain"].count()};
  }
  options.complete = given["complete"].flag();
  options.reposition = given["reposition"].flag();
  options.has_to = given["to"].given();
  options.to = given["to"].count();
  return options;
}

Object open_subscription(Arguments arguments) {
  Keywords given(arguments[1]);
  const wakedb_subscribe_options options = subscribe_options(given);
  return open_handle<wakedb_subscription>(wakedb_subscribe, arguments[0].handle<wakedb_db>(),
                                          &options);
}

Object open_consumer(Arguments arguments) {
  auto* db = arguments[0].handle<wakedb_db>();
  const char* name = arguments[1].c_string();
  Keywords given(arguments[2]);
  const wakedb_subscribe_options options = subscribe_options(given);
  return open_unbroken<wakedb_consumer>(
      arguments[3].timeout_us(), [&](auto limit, auto stop, auto consumer, auto error) {
        wakedb_consumer_open(db, name, &options, limit, stop, consumer, error);
      });
}

// A batch; or else whether the feed has finished, as against the time being up.
template <typename Feed, auto Next>
Object next_batch(Arguments arguments) {
  PyObject* capsule = arguments[0].get();
  auto* feed = arguments[0].handle<Feed>();
  const std::int64_t timeout_us = arguments[1].timeout_us();
  // A batch that an exception such as Ctrl-C kept from the caller waits in the capsule.
  const auto* batch = static_cast<const wakedb_batch*>(PyCapsule_GetContext(capsule));
  PyCapsule_SetContext(capsule, nullptr);
  if (batch == nullptr) {
    const auto timed_out = wait_for(feed, timeout_us, [&](auto slice, auto error) {
      Next(feed, slice, nullptr, &batch, error);
    });
    if (batch == nullptr) return object_of(!timed_out);
  }
  Result<wakedb_batch> owned(batch);
  try {
    Object shown = batch_object(*batch);
    checked(PyErr_CheckSignals());
    return shown;
  } catch (const Raised&) {
    if (PyCapsule_GetContext(capsule) == nullptr) {
      PyCapsule_SetContext(capsule, const_cast<wakedb_batch*>(owned.release()));
    }
    throw;
  }
}

template <typename Feed, auto Descriptor>
Object descriptor_of(Arguments arguments) {
  int descriptor = -1;
  run(Descriptor, arguments[0].handle<Feed>(), &descriptor);
  return object_of(descriptor);
}

Object subscription_position(Arguments arguments) {
  wakedb_position position{};
  run(wakedb_subscription_position, arguments[0].handle<wakedb_subscription>(), &position);
  return position_object(position);
}

Object acknowledge(Arguments arguments) {
  run(wakedb_consumer_acknowledge, arguments[0].handle<wakedb_consumer>());
  return none();
}

Object flush_consumer(Arguments arguments) {
  auto* consumer = arguments[0].handle<wakedb_consumer>();
  run_unbroken(arguments[1].timeout_us(), [&](auto limit, auto stop, auto error) {
    wakedb_consumer_flush(consumer, limit, stop, error);
  });
  return none();
}

Object wait_for_consumer(Arguments arguments) {
  auto* db = arguments[0].handle<wakedb_db>();
  const char* name = arguments[1].c_string();
  const std::uint64_t revision = arguments[2].count();
  return object_of(!wait_for(db, arguments[3].timeout_us(), [&](auto slice, auto error) {
    wakedb_wait_for_consumer(db, name, revision, slice, nullptr, error);
  }));
}

Object drop_consumer(Arguments arguments) {
  auto* db = arguments[0].handle<wakedb_db>();
  const char* name = arguments[1].c_string();
  bool found = false;
  run_unbroken(arguments[2].timeout_us(), [&](auto limit, auto stop, auto error) {
    wakedb_drop_consumer(db, name, limit, stop, &found, error);
  });
  return object_of(found);
}

}  // namespace

Object event_object(const wakedb_event& event) {
  Object filter_keys(PyTuple_New(static_cast<Py_ssize_t>(event.filter_key_count)));
  for (Py_ssize_t at = 0;
       const wakedb_bytes key : std::span(event.filter_keys, event.filter_key_count)) {
    checked(PyTuple_SetItem(filter_keys.get(), at++, object_of(view_of(key)).release()));
  }
  return call(package_value("Event").get(), op_name(event.op), name_of(event.table->name),
              name_of(event.table->topic), view_of(event.type), view_of(event.key),
              view_of(event.previous_key), view_of(event.event_namespace), std::move(filter_keys),
              event.revision, event.index, dict_of(event.before), dict_of(event.after),
              event.past_erased);
}

Methods feed_methods() {
  return {method<open_log>("log"),
          method<open_history>("history"),
          method<next_entry>("next_transaction"),
          method<open_subscription>("subscribe"),
          method<next_batch<wakedb_subscription, wakedb_subscription_next>>("subscription_next"),
          method<descriptor_of<wakedb_subscription, wakedb_subscription_descriptor>>(
              "subscription_descriptor"),
          method<subscription_position>("subscription_position"),
          method<open_consumer>("consumer"),
          method<next_batch<wakedb_consumer, wakedb_consumer_next>>("consumer_next"),
          method<descriptor_of<wakedb_consumer, wakedb_consumer_descriptor>>("consumer_descriptor"),
          method<acknowledge>("acknowledge"),
          method<flush_consumer>("flush"),
          method<wait_for_consumer>("wait_for_consumer"),
          method<drop_consumer>("drop_consumer")};
}

}  // namespace wakedb::python
