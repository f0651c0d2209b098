// Transactions that move between threads, and waits that are ended from another.

#include <pthread.h>
#include <semaphore.h>

#include "harness.h"

static pthread_t start_thread(void* (*body)(void*), void* argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, body, argument) == 0);
  return thread;
}

static void* join_thread(pthread_t thread) {
  void* result = NULL;
  CHECK(pthread_join(thread, &result) == 0);
  return result;
}

static void* begin_there(void* db) { return begin_write(db); }

static void* put_there(void* txn) {
  put_json(txn, "tasks", "{\"id\":1}");
  return NULL;
}

static void* commit_there(void* txn) {
  commit_write(txn);
  return NULL;
}

TEST(ATransactionMovesBetweenThreads) {
  wakedb_db* db = open_tasks();
  wakedb_txn* txn = begin_write(db);
  wakedb_txn* second = NULL;
  join_thread(start_thread(put_there, txn));
  // It is no longer this thread's, so this thread may wait for it.
  GIVES(WAKEDB_TIMED_OUT, wakedb_begin, db, NULL, 1000, NULL, &second);
  const pthread_t committer = start_thread(commit_there, txn);
  CHECK(assign(db, 2, "bo") == 2);
  join_thread(committer);

  wakedb_free(join_thread(start_thread(begin_there, db)));
  CHECK(assign(db, 3, "cy") == 3);
  wakedb_free(db);
}

TEST(AThreadThatHoldsTheWriteIsNeverLeftWaitingForItself) {
  wakedb_db* db = open_tasks();
  wakedb_db* twice = open_tasks();
  wakedb_db* thrice = open_tasks();
  assign(thrice, 9, "ana");
  wakedb_txn* txn = join_thread(start_thread(begin_there, db));
  put_json(txn, "tasks", "{\"id\":1}");
  wakedb_txn* second = NULL;
  wakedb_consumer* consumer = NULL;
  GIVES(WAKEDB_MISUSE, wakedb_begin, db, NULL, WAKEDB_FOREVER, NULL, &second);
  GIVES(WAKEDB_MISUSE, wakedb_begin, twice, NULL, WAKEDB_FOREVER, NULL, &second);
  GIVES(WAKEDB_MISUSE, wakedb_wait_past, twice, 1, WAKEDB_FOREVER, NULL);
  GIVES(WAKEDB_MISUSE, wakedb_consumer_open, db, "counter", NULL, WAKEDB_FOREVER, NULL, &consumer);
  OK(wakedb_close, thrice);
  CHECK(commit_write(txn) == 2);
  CHECK_GET(twice, "tasks", 1, "{\"id\":1}");
  wakedb_free(thrice);
  wakedb_free(twice);
  wakedb_free(db);
}

TEST(WithSharedThreadsASecondBeginWaits) {
  const wakedb_options options = {.size = sizeof options, .shared_threads = true};
  wakedb_db* db = NULL;
  OK(wakedb_open, "state", tasks_schema, &options, PATIENCE, NULL, &db);
  wakedb_txn* txn = begin_write(db);
  wakedb_txn* second = NULL;
  GIVES(WAKEDB_TIMED_OUT, wakedb_begin, db, NULL, 1000, NULL, &second);
  wakedb_free(txn);
  wakedb_free(db);
}

enum { wait_kinds = 5 };

/// What the waiting threads share. Each takes the next kind of wait, none of which can succeed.
typedef struct {
  wakedb_db* db;
  wakedb_subscription* feed;
  wakedb_stop* stop;
  wakedb_code expected;
  _Atomic int next_kind;
  sem_t started;
} Waits;

static void* wait_there(void* shared) {
  Waits* waits = shared;
  const wakedb_batch* batch = NULL;
  wakedb_txn* txn = NULL;
  wakedb_consumer* consumer = NULL;
  const wakedb_code code = waits->expected;
  const int64_t ever = WAKEDB_FOREVER;
  sem_post(&waits->started);
  const int kind = waits->next_kind++;
  if (kind == 0) {
    GIVES(code, wakedb_begin, waits->db, NULL, ever, waits->stop, &txn);
  } else if (kind == 1) {
    GIVES(code, wakedb_consumer_open, waits->db, "counter", NULL, ever, waits->stop, &consumer);
  } else if (kind == 2) {
    GIVES(code, wakedb_wait_past, waits->db, 0, ever, waits->stop);
  } else {
    GIVES(code, wakedb_subscription_next, waits->feed, ever, waits->stop, &batch);
  }
  return NULL;
}

static void check_waits_end(wakedb_code expected) {
  Waits waits = {.db = open_tasks(), .stop = wakedb_stop_new(), .expected = expected};
  wakedb_db* other = open_tasks();
  wakedb_txn* txn = begin_write(other);
  OK(wakedb_subscribe, waits.db, NULL, &waits.feed);
  sem_init(&waits.started, 0, 0);
  pthread_t threads[wait_kinds];
  for (int at = 0; at < wait_kinds; ++at) threads[at] = start_thread(wait_there, &waits);
  for (int at = 0; at < wait_kinds; ++at) sem_wait(&waits.started);
  // Those who wait for ever on a subscription do not hold up one who has a timeout.
  const wakedb_batch* batch = NULL;
  GIVES(WAKEDB_TIMED_OUT, wakedb_subscription_next, waits.feed, 20000, NULL, &batch);

  if (expected == WAKEDB_CLOSED) {
    OK(wakedb_close, waits.db);
  } else {
    wakedb_stop_request(waits.stop);
  }
  for (int at = 0; at < wait_kinds; ++at) join_thread(threads[at]);
  wakedb_free(txn);
  CHECK(assign(other, 1, "ana") == 1);
  wakedb_free(other);
  wakedb_free(waits.feed);
  wakedb_free(waits.stop);
  wakedb_free(waits.db);
}

TEST(AStopCancelsWaits) { check_waits_end(WAKEDB_CANCELLED); }

TEST(ACloseEndsWaits) { check_waits_end(WAKEDB_CLOSED); }

typedef struct {
  wakedb_db* db;
  const wakedb_table* tasks;
  wakedb_snapshot* snapshot;
  wakedb_subscription* feed;
  _Atomic uint64_t commits;
} Work;

/// Goes on until the database is closed, which must be the only failure.
static void* work_there(void* shared) {
  Work* work = shared;
  const wakedb_value key = wakedb_int(1);
  wakedb_code code = WAKEDB_OK;
  while (code == WAKEDB_OK) {
    wakedb_txn* txn = NULL;
    wakedb_cursor* cursor = NULL;
    const wakedb_row* row = NULL;
    const wakedb_batch* batch = NULL;
    bool found = false;
    const uint64_t any = WAKEDB_ANY_REVISION;
    code = wakedb_scan(work->snapshot, work->tasks, NULL, &cursor, NULL);
    if (!code) code = wakedb_cursor_next(cursor, &row, NULL);
    if (!code) code = wakedb_begin(work->db, NULL, WAKEDB_FOREVER, NULL, &txn, NULL);
    if (!code) code = wakedb_erase(txn, work->tasks, &key, 1, any, &found, NULL);
    if (!code && !found) code = wakedb_put(txn, work->tasks, "{\"id\":1}", 8, WAKEDB_JSON, 0, NULL);
    if (!code) code = wakedb_commit(txn, WAKEDB_FOREVER, NULL, NULL, NULL);
    if (!code) ++work->commits;
    if (!code) code = wakedb_subscription_next(work->feed, WAKEDB_FOREVER, NULL, &batch, NULL);
    wakedb_free(batch);
    wakedb_free(row);
    wakedb_free(cursor);
    wakedb_free(txn);
  }
  CHECK(code == WAKEDB_CLOSED);
  return NULL;
}

TEST(ClosingUnderBusyThreadsLosesAndInventsNoCommit) {
  for (int round = 0; round < 8; ++round) {
    Work work = {.db = open_tasks()};
    work.tasks = table_of(work.db, "tasks");
    const uint64_t first = assign(work.db, 2, "ana");
    OK(wakedb_snapshot_open, work.db, NULL, &work.snapshot);
    OK(wakedb_subscribe, work.db, NULL, &work.feed);
    pthread_t threads[3];
    for (int at = 0; at < 3; ++at) threads[at] = start_thread(work_there, &work);
    OK(wakedb_wait_past, work.db, first + (uint64_t)round, PATIENCE, NULL);
    OK(wakedb_close, work.db);
    for (int at = 0; at < 3; ++at) join_thread(threads[at]);
    wakedb_free(work.feed);
    wakedb_free(work.snapshot);
    wakedb_free(work.db);

    wakedb_db* db = open_tasks();
    CHECK(assign(db, 2, "bo") == first + work.commits + 1);
    wakedb_free(db);
  }
}
