// Subscriptions and consumers.

#include <poll.h>

#include "harness.h"

static bool is_readable(int descriptor, int timeout_ms) {
  struct pollfd watched = {.fd = descriptor, .events = POLLIN};
  return poll(&watched, 1, timeout_ms) == 1 && watched.revents == POLLIN;
}

TEST(ASubscriptionGivesItsSnapshotAndThenItsChanges) {
  wakedb_db* db = open_tasks();
  assign(db, 1, "ana");
  assign(db, 2, "bo");
  const wakedb_subscribe_options options = {.size = sizeof options,
                                            .topics = NAMES("Task:ana"),
                                            .start = WAKEDB_START_SNAPSHOT,
                                            .has_to = true,
                                            .to = 4};
  wakedb_subscription* feed = NULL;
  const wakedb_batch* rows = NULL;
  const wakedb_batch* change = NULL;
  const wakedb_batch* end = NULL;
  OK(wakedb_subscribe, db, &options, &feed);
  OK(wakedb_subscription_next, feed, 0, NULL, &rows);
  GIVES(WAKEDB_TIMED_OUT, wakedb_subscription_next, feed, 1000, NULL, &change);
  assign(db, 2, "ana");
  assign(db, 3, "cy");
  OK(wakedb_subscription_next, feed, 0, NULL, &change);
  OK(wakedb_subscription_next, feed, WAKEDB_FOREVER, NULL, &end);
  wakedb_position position;
  OK(wakedb_subscription_position, feed, &position);
  CHECK(end == NULL && position.revision == 4);
  OK(wakedb_close, db);
  wakedb_free(feed);
  wakedb_free(db);

  CHECK(rows->is_snapshot && rows->starts_snapshot && rows->ends_snapshot && rows->count == 1);
  CHECK(rows->events[0]->op == WAKEDB_OP_SNAPSHOT && rows->events[0]->before == NULL);
  CHECK(!change->starts_snapshot && change->position.revision == 3 && change->count == 1);
  const wakedb_event* event = change->events[0];
  CHECK(event->op == WAKEDB_OP_UPDATE && strcmp(event->table->topic, "Task") == 0);
  CHECK_TEXT(event->key, "2");
  CHECK_TEXT(event->filter_keys[0], "ana");
  CHECK_ROW(event->before, "{\"id\":2,\"owner\":\"bo\"}");
  const wakedb_bytes* json = NULL;
  OK(wakedb_batch_json, change, &json);
  CHECK(strstr(json->data, "\"Payload\":{\"Task\":{\"id\":2,\"owner\":\"ana\"}}") != NULL);
  wakedb_free(json);
  wakedb_free(rows);
  wakedb_free(change);
}

TEST(AnEventHasNoSecretAndCannotEraseOne) {
  wakedb_db* db = open_tasks();
  wakedb_subscription* feed = NULL;
  OK(wakedb_subscribe, db, NULL, &feed);
  wakedb_txn* txn = begin_write(db);
  put_json(txn, "tasks", "{\"id\":1,\"token\":\"hunter2\"}");
  commit_write(txn);
  const wakedb_batch* batch = NULL;
  OK(wakedb_subscription_next, feed, 0, NULL, &batch);

  const wakedb_row* image = batch->events[0]->after;
  CHECK(image->redacted && memmem(image->bytes.data, image->bytes.size, "hunter2", 7) == NULL);
  txn = begin_write(db);
  GIVES(WAKEDB_INVALID_ARGUMENT, wakedb_put, txn, image->table, image->bytes.data,
        image->bytes.size, WAKEDB_REDACTED, WAKEDB_ANY_REVISION);
  const wakedb_row* whole = get_row(txn, "tasks", 1);
  const wakedb_bytes* json = NULL;
  OK(wakedb_row_json, whole, false, &json);
  GIVES(WAKEDB_INVALID_ARGUMENT, wakedb_put, txn, whole->table, json->data, json->size,
        WAKEDB_JSON | WAKEDB_REDACTED, WAKEDB_ANY_REVISION);
  wakedb_free(json);
  OK(wakedb_put, txn, whole->table, whole->bytes.data, whole->bytes.size, 0, whole->modified);
  CHECK(commit_write(txn) == 1);
  wakedb_free(whole);
  wakedb_free(batch);
  wakedb_free(feed);
  wakedb_free(db);
}

TEST(ATimeoutEndsALongRunOfTransactionsThatDoNotMatch) {
  const wakedb_options options = {.size = sizeof options, .durability = WAKEDB_BUFFERED};
  wakedb_db* db = NULL;
  OK(wakedb_open, "state", tasks_schema, &options, PATIENCE, NULL, &db);
  for (int id = 0; id < 3000; ++id) assign(db, id, "ana");
  // So long a list makes each transaction slow to pass over.
  enum { actor_count = 200000 };
  static const char* actors[actor_count + 1];
  for (int at = 0; at < actor_count; ++at) actors[at] = "nobody";
  const wakedb_log_filter filter = {.size = sizeof filter, .actors = actors};
  wakedb_log* log = NULL;
  const wakedb_log_entry* entry = NULL;
  OK(wakedb_log_open, db, &filter, &log);
  GIVES(WAKEDB_TIMED_OUT, wakedb_log_next, log, 1000, NULL, &entry);
  GIVES(WAKEDB_TIMED_OUT, wakedb_log_next, log, 1000, NULL, &entry);
  wakedb_free(log);
  wakedb_free(db);
}

TEST(ADescriptorWakesForACommitAndForAClose) {
  wakedb_db* db = open_tasks();
  wakedb_subscription* feed = NULL;
  const wakedb_batch* batch = NULL;
  int descriptor = -1;
  OK(wakedb_subscribe, db, NULL, &feed);
  OK(wakedb_subscription_descriptor, feed, &descriptor);
  assign(db, 1, "ana");
  CHECK(is_readable(descriptor, 20000));
  OK(wakedb_subscription_next, feed, 0, NULL, &batch);
  wakedb_free(batch);
  do {
    GIVES(WAKEDB_TIMED_OUT, wakedb_subscription_next, feed, 0, NULL, &batch);
  } while (is_readable(descriptor, 10));

  OK(wakedb_close, db);
  CHECK(is_readable(descriptor, 0));
  GIVES(WAKEDB_CLOSED, wakedb_subscription_next, feed, 0, NULL, &batch);
  wakedb_free(feed);
  wakedb_free(db);
}

static wakedb_consumer* open_counter(wakedb_db* db) {
  wakedb_consumer* consumer = NULL;
  OK(wakedb_consumer_open, db, "counter", NULL, PATIENCE, NULL, &consumer);
  return consumer;
}

static uint64_t take_revision(wakedb_consumer* consumer) {
  const wakedb_batch* batch = NULL;
  OK(wakedb_consumer_next, consumer, 0, NULL, &batch);
  const uint64_t revision = batch->position.revision;
  wakedb_free(batch);
  return revision;
}

TEST(AConsumersPositionCommitsWithItsRowsOrNotAtAll) {
  wakedb_db* db = open_tasks();
  assign(db, 1, "ana");
  assign(db, 2, "bo");
  wakedb_consumer* counter = open_counter(db);
  wakedb_consumer* second = NULL;
  GIVES(WAKEDB_TIMED_OUT, wakedb_consumer_open, db, "counter", NULL, 1000, NULL, &second);

  wakedb_txn* txn = begin_write(db);
  put_json(txn, "totals", "{\"id\":0,\"count\":9}");
  GIVES(WAKEDB_MISUSE, wakedb_consumer_commit, counter, txn, WAKEDB_FOREVER, NULL, NULL);
  wakedb_free(txn);
  CHECK_GET(db, "totals", 0, NULL);

  CHECK(take_revision(counter) == 1);
  txn = begin_write(db);
  put_json(txn, "totals", "{\"id\":0,\"count\":1}");
  wakedb_committed committed;
  OK(wakedb_consumer_commit, counter, txn, WAKEDB_FOREVER, NULL, &committed);
  CHECK(committed.revision == 3 && committed.changes == 1);
  OK(wakedb_wait_for_consumer, db, "counter", 1, 0, NULL);
  wakedb_free(txn);

  CHECK(take_revision(counter) == 2);
  txn = begin_write(db);
  put_json(txn, "totals", "{\"id\":0,\"count\":2}");
  OK(wakedb_close, db);
  GIVES(WAKEDB_CLOSED, wakedb_consumer_commit, counter, txn, WAKEDB_FOREVER, NULL, NULL);
  wakedb_free(txn);
  wakedb_free(counter);
  wakedb_free(db);

  db = open_tasks();
  counter = open_counter(db);
  CHECK(take_revision(counter) == 2);
  CHECK_GET(db, "totals", 0, "{\"id\":0,\"count\":1}");
  wakedb_free(counter);
  wakedb_free(db);
}

TEST(WhatWasAcknowledgedIsStoredByAFlushOrAClose) {
  wakedb_db* db = open_tasks();
  for (int id = 1; id <= 3; ++id) assign(db, id, "ana");
  wakedb_consumer* counter = open_counter(db);
  CHECK(take_revision(counter) == 1);
  OK(wakedb_consumer_acknowledge, counter);
  OK(wakedb_consumer_flush, counter, PATIENCE, NULL);
  OK(wakedb_wait_for_consumer, db, "counter", 1, 0, NULL);
  GIVES(WAKEDB_BUSY, wakedb_drop_consumer, db, "counter", PATIENCE, NULL, NULL);
  CHECK(take_revision(counter) == 2);
  OK(wakedb_consumer_acknowledge, counter);
  OK(wakedb_close, db);
  wakedb_free(counter);
  wakedb_free(db);

  db = open_tasks();
  OK(wakedb_wait_for_consumer, db, "counter", 2, 0, NULL);
  GIVES(WAKEDB_TIMED_OUT, wakedb_wait_for_consumer, db, "counter", 3, 0, NULL);
  bool found = false;
  OK(wakedb_drop_consumer, db, "counter", PATIENCE, NULL, &found);
  CHECK(found);
  wakedb_free(db);
}
