// Commits, syncs and closes whose callers stop waiting for them.

#include <fcntl.h>
#include <unistd.h>

#include "harness.h"

/// Takes the lock that a process has while it syncs the log. Closing the descriptor releases it.
static int hold_up_syncs(void) {
  const int identity = open("state/identity", O_RDWR | O_CLOEXEC);
  struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 3, .l_len = 1};
  CHECK(fcntl(identity, F_OFD_SETLKW, &lock) == 0);
  return identity;
}

static wakedb_txn* begin_with_a_task(wakedb_db* db) {
  wakedb_txn* txn = begin_write(db);
  put_json(txn, "tasks", "{\"id\":2}");
  return txn;
}

/// Commits revision 1, and leaves its batch in hand.
static wakedb_consumer* consumer_with_a_batch(wakedb_db* db) {
  assign(db, 1, "ana");
  wakedb_consumer* consumer = NULL;
  const wakedb_batch* batch = NULL;
  OK(wakedb_consumer_open, db, "counter", NULL, PATIENCE, NULL, &consumer);
  OK(wakedb_consumer_next, consumer, PATIENCE, NULL, &batch);
  wakedb_free(batch);
  return consumer;
}

TEST(ARepeatedCommitTellsHowItEnded) {
  wakedb_db* db = open_tasks();
  assign(db, 1, "ana");
  wakedb_txn* txn = begin_with_a_task(db);
  wakedb_stop* stop = wakedb_stop_new();
  wakedb_stop_request(stop);
  wakedb_committed committed;
  const int held = hold_up_syncs();
  GIVES(WAKEDB_UNFINISHED, wakedb_commit, txn, 0, NULL, &committed);
  GIVES(WAKEDB_UNFINISHED, wakedb_commit, txn, 1000, NULL, &committed);
  GIVES(WAKEDB_UNFINISHED, wakedb_commit, txn, WAKEDB_FOREVER, stop, &committed);
  CHECK(committed.revision == 0);
  CHECK_GET(db, "tasks", 2, NULL);

  // The next transaction builds on that commit, so even its abort has to wait.
  wakedb_txn* next = begin_write(db);
  CHECK_GET(next, "tasks", 2, "{\"id\":2}");
  GIVES(WAKEDB_UNFINISHED, wakedb_close_within, next, 1000, NULL);
  wakedb_free(next);
  next = begin_write(db);
  GIVES(WAKEDB_UNFINISHED, wakedb_close_within, db, 50000, NULL);
  wakedb_free(next);
  GIVES(WAKEDB_UNFINISHED, wakedb_commit, txn, 0, NULL, &committed);

  close(held);
  OK(wakedb_close_within, db, PATIENCE, NULL);
  OK(wakedb_commit, txn, PATIENCE, NULL, &committed);
  CHECK(committed.revision == 2 && committed.changes == 1);
  wakedb_free(stop);
  wakedb_free(txn);
  wakedb_free(db);
  db = open_tasks();
  CHECK_GET(db, "tasks", 2, "{\"id\":2}");
  wakedb_free(db);
}

TEST(ACommitThatNobodyWaitsForGoesOn) {
  wakedb_db* db = open_tasks();
  assign(db, 1, "ana");
  wakedb_txn* txn = begin_with_a_task(db);
  const int held = hold_up_syncs();
  GIVES(WAKEDB_UNFINISHED, wakedb_commit, txn, 0, NULL, NULL);
  wakedb_free(txn);
  close(held);
  OK(wakedb_wait_past, db, 1, PATIENCE, NULL);
  CHECK_GET(db, "tasks", 2, "{\"id\":2}");
  OK(wakedb_close, db);
  wakedb_free(db);
}

TEST(AnUnfinishedAbortMakesWayForTheNextTransaction) {
  wakedb_db* db = open_tasks();
  for (int round = 0; round < 100; ++round) {
    wakedb_txn* txn = begin_with_a_task(db);
    const wakedb_code code = wakedb_close_within(txn, 0, NULL, NULL);
    CHECK(code == WAKEDB_OK || code == WAKEDB_UNFINISHED);
    wakedb_free(txn);
  }
  CHECK(assign(db, 1, "ana") == 1);
  OK(wakedb_close, db);
  wakedb_free(db);
}

TEST(AWaitForAnothersSyncEndsWithAnUnknownOutcome) {
  wakedb_db* db = open_tasks();
  assign(db, 1, "ana");
  wakedb_txn* txn = begin_with_a_task(db);
  const int held = hold_up_syncs();
  GIVES(WAKEDB_UNFINISHED, wakedb_commit, txn, 0, NULL, NULL);
  wakedb_txn* next = begin_write(db);
  GIVES(WAKEDB_UNFINISHED, wakedb_close_within, next, 0, NULL);
  GIVES(WAKEDB_OUTCOME_UNKNOWN, wakedb_drop_consumer, db, "absent", 1000000, NULL, NULL);
  close(held);
  OK(wakedb_commit, txn, PATIENCE, NULL, NULL);
  OK(wakedb_close, db);
  wakedb_free(next);
  wakedb_free(txn);
  wakedb_free(db);
}

TEST(ASyncStopsWaitingAtItsTimeout) {
  const wakedb_options options = {.size = sizeof options, .durability = WAKEDB_BUFFERED};
  wakedb_db* db = NULL;
  OK(wakedb_open, "state", tasks_schema, &options, PATIENCE, NULL, &db);
  assign(db, 1, "ana");
  const int held = hold_up_syncs();
  assign(db, 2, "bo");
  GIVES(WAKEDB_UNFINISHED, wakedb_sync, db, 1000, NULL);
  GIVES(WAKEDB_UNFINISHED, wakedb_sync, db, 0, NULL);
  close(held);
  OK(wakedb_sync, db, PATIENCE, NULL);
  wakedb_free(db);
}

TEST(ABufferedCommitThatStartsANewFileCanBeLeftUnfinished) {
  const wakedb_options options = {
      .size = sizeof options, .durability = WAKEDB_BUFFERED, .segment_bytes = 128 << 10};
  wakedb_db* db = NULL;
  OK(wakedb_open, "state", tasks_schema, &options, PATIENCE, NULL, &db);
  assign(db, 1, "ana");
  const int held = hold_up_syncs();
  wakedb_txn* txn = NULL;
  wakedb_code code = WAKEDB_OK;
  for (int count = 0; code == WAKEDB_OK && count < 100000; ++count) {
    wakedb_free(txn);
    txn = begin_write(db);
    put_json(txn, "tasks", count % 2 == 0 ? "{\"id\":1}" : "{\"id\":1,\"owner\":\"bo\"}");
    code = wakedb_commit(txn, 200000, NULL, NULL, NULL);
  }
  CHECK(code == WAKEDB_UNFINISHED);
  close(held);
  OK(wakedb_commit, txn, PATIENCE, NULL, NULL);
  wakedb_free(txn);
  wakedb_free(db);
}

TEST(AConsumerWhoseCommitIsUnfinishedHoldsUpNoWait) {
  wakedb_db* db = open_tasks();
  wakedb_consumer* consumer = consumer_with_a_batch(db);
  const wakedb_batch* batch = NULL;
  wakedb_txn* txn = begin_with_a_task(db);
  const int held = hold_up_syncs();
  GIVES(WAKEDB_UNFINISHED, wakedb_consumer_commit, consumer, txn, 0, NULL, NULL);
  GIVES(WAKEDB_TIMED_OUT, wakedb_consumer_next, consumer, 0, NULL, &batch);
  GIVES(WAKEDB_TIMED_OUT, wakedb_consumer_next, consumer, 1000, NULL, &batch);
  GIVES(WAKEDB_MISUSE, wakedb_consumer_acknowledge, consumer);
  int descriptor = -1;
  OK(wakedb_consumer_descriptor, consumer, &descriptor);

  close(held);
  OK(wakedb_consumer_commit, consumer, txn, PATIENCE, NULL, NULL);
  OK(wakedb_consumer_next, consumer, PATIENCE, NULL, &batch);
  CHECK(batch->position.revision == 2);
  wakedb_free(batch);
  wakedb_free(txn);
  wakedb_free(consumer);
  wakedb_free(db);
}

TEST(ClosingAConsumerDoesNotTakeBackItsUnfinishedCommit) {
  wakedb_db* db = open_tasks();
  wakedb_consumer* consumer = consumer_with_a_batch(db);
  wakedb_txn* txn = begin_with_a_task(db);
  const int held = hold_up_syncs();
  GIVES(WAKEDB_UNFINISHED, wakedb_consumer_commit, consumer, txn, 0, NULL, NULL);
  GIVES(WAKEDB_UNFINISHED, wakedb_close_within, consumer, 0, NULL);
  close(held);
  OK(wakedb_commit, txn, PATIENCE, NULL, NULL);
  OK(wakedb_close, consumer);
  CHECK_GET(db, "tasks", 2, "{\"id\":2}");
  wakedb_free(txn);
  wakedb_free(consumer);
  wakedb_free(db);
}

TEST(AConsumerThatIsClosedInsideAWriteDoesNotWaitForIt) {
  wakedb_db* db = open_tasks();
  wakedb_consumer* consumer = consumer_with_a_batch(db);
  wakedb_txn* txn = begin_with_a_task(db);
  OK(wakedb_consumer_acknowledge, consumer);
  OK(wakedb_close_within, consumer, PATIENCE, NULL);
  CHECK(commit_write(txn) == 2);
  wakedb_free(consumer);
  wakedb_free(db);
}
