// Reconcilers whose functions are C.

#include <semaphore.h>
#include <stdlib.h>

#include "harness.h"

typedef struct {
  wakedb_db* db;
  wakedb_reconciler* _Atomic reconciler;
  _Atomic int calls;
  _Atomic int failures;
  sem_t entered;
  sem_t released;
} Controller;

static void note_release(void* context) { sem_post(&((Controller*)context)->released); }

static void note_error(void* context, const char* task, const wakedb_error* error) {
  CHECK(strcmp(task, "reconciler") == 0 && error->code == WAKEDB_FATAL_OUTCOME);
  ++((Controller*)context)->failures;
}

/// Opens the database with one task, whose owner is "nobody", and starts a reconciler on it.
static void start_controller(Controller* controller, wakedb_reconciler_options options) {
  sem_init(&controller->entered, 0, 0);
  sem_init(&controller->released, 0, 0);
  const wakedb_options opening = {
      .size = sizeof opening, .on_error = note_error, .context = controller};
  OK(wakedb_open, "state", tasks_schema, &opening, PATIENCE, NULL, &controller->db);
  options.size = sizeof options;
  options.name = "triage";
  options.release = note_release;
  options.context = controller;
  wakedb_reconciler* reconciler = NULL;
  OK(wakedb_reconciler_start, controller->db, &options, PATIENCE, NULL, &reconciler);
  OK(wakedb_reconciler_wait, reconciler, WAKEDB_UNTIL_ATTEMPTED, 0, PATIENCE, NULL);
  controller->reconciler = reconciler;
  assign(controller->db, 1, "nobody");
}

static void end_controller(Controller* controller) {
  wakedb_free(controller->reconciler);
  wakedb_free(controller->db);
  CHECK(sem_trywait(&controller->released) == 0);
}

static wakedb_outcome assign_on_call(void* context, const wakedb_attempt* attempt,
                                     wakedb_reply* reply) {
  Controller* controller = context;
  (void)reply;
  ++controller->calls;
  assign(controller->db, (int)strtol(attempt->key.data, NULL, 10), "on-call");
  return WAKEDB_DONE;
}

TEST(AReconcilerIsNotWokenByItsOwnWrite) {
  Controller controller = {0};
  start_controller(&controller, (wakedb_reconciler_options){.reconcile = assign_on_call});
  OK(wakedb_reconciler_wait, controller.reconciler, WAKEDB_UNTIL_SETTLED, 0, PATIENCE, NULL);
  CHECK_GET(controller.db, "tasks", 1, "{\"id\":1,\"owner\":\"on-call\"}");
  CHECK(controller.calls == 1);
  OK(wakedb_reconciler_enqueue, controller.reconciler, "5", 1);
  OK(wakedb_reconciler_wait, controller.reconciler, WAKEDB_UNTIL_SETTLED, 0, PATIENCE, NULL);
  CHECK_GET(controller.db, "tasks", 5, "{\"id\":5,\"owner\":\"on-call\"}");
  end_controller(&controller);
}

static bool key_by_owner(void* context, const wakedb_event* event, wakedb_reply* reply) {
  (void)context;
  wakedb_reply_key(reply, event->filter_keys[0].data, event->filter_keys[0].size);
  return true;
}

static bool list_orphan(void* context, wakedb_reply* reply) {
  (void)context;
  wakedb_reply_key(reply, "orphan", 6);
  return true;
}

static wakedb_outcome try_each_outcome(void* context, const wakedb_attempt* attempt,
                                       wakedb_reply* reply) {
  Controller* controller = context;
  wakedb_reply_reason(reply, "no route");
  if (strcmp(attempt->key.data, "orphan") == 0) return WAKEDB_TERMINAL;
  CHECK_TEXT(attempt->key, "nobody");
  wakedb_reply_delay(reply, 1000);
  const int call = controller->calls++;
  if (call == 2) sem_post(&controller->entered);
  return call == 0 ? WAKEDB_RETRY : call == 1 ? WAKEDB_REQUEUE : WAKEDB_DONE;
}

static void count_failure(void* context, const wakedb_key_failure* failure) {
  CHECK(strcmp(failure->reason, "no route") == 0);
  ++((Controller*)context)->failures;
}

TEST(AReconcilerRetriesRequeuesAndGivesUp) {
  Controller controller = {0};
  start_controller(&controller, (wakedb_reconciler_options){.reconcile = try_each_outcome,
                                                            .keys = key_by_owner,
                                                            .existing = list_orphan,
                                                            .on_failure = count_failure});
  sem_wait(&controller.entered);
  const wakedb_key_failures* failing = NULL;
  OK(wakedb_reconciler_failures, controller.reconciler, &failing);
  CHECK(failing->count == 1 && failing->failures[0]->terminal && controller.failures == 2);
  CHECK_TEXT(failing->failures[0]->key, "orphan");
  wakedb_free(failing);
  end_controller(&controller);
}

static wakedb_outcome give_up(void* context, const wakedb_attempt* attempt, wakedb_reply* reply) {
  (void)context, (void)attempt;
  wakedb_reply_reason(reply, "bad credentials");
  return WAKEDB_FATAL;
}

TEST(AFatalOutcomeReachesTheOwner) {
  Controller controller = {0};
  start_controller(&controller, (wakedb_reconciler_options){.reconcile = give_up});
  GIVES(WAKEDB_FATAL_OUTCOME, wakedb_reconciler_wait, controller.reconciler, WAKEDB_UNTIL_STOPPED,
        0, PATIENCE, NULL);
  GIVES(WAKEDB_FATAL_OUTCOME, wakedb_close, controller.reconciler);
  CHECK(strstr(last_message, "bad credentials") != NULL && controller.failures == 1);
  end_controller(&controller);
}

static wakedb_outcome wait_for_the_end(void* context, const wakedb_attempt* attempt,
                                       wakedb_reply* reply) {
  Controller* controller = context;
  (void)reply;
  sem_post(&controller->entered);
  const wakedb_code code = wakedb_wait_past(controller->db, 99, PATIENCE, attempt->stop, NULL);
  CHECK(code == WAKEDB_CANCELLED || code == WAKEDB_CLOSED);
  ++controller->calls;
  return WAKEDB_RETRY;
}

TEST(ClosingStopsASlowCallAndTheKeyIsNotLost) {
  for (int closes_database = 0; closes_database < 2; ++closes_database) {
    Controller slow = {0};
    start_controller(&slow, (wakedb_reconciler_options){.reconcile = wait_for_the_end});
    sem_wait(&slow.entered);
    OK(wakedb_close, closes_database ? (void*)slow.db : (void*)slow.reconciler);
    CHECK(slow.calls == 1 && slow.failures == 0);
    end_controller(&slow);

    Controller next = {.db = open_tasks()};
    const wakedb_reconciler_options options = {
        .size = sizeof options, .name = "triage", .reconcile = assign_on_call, .context = &next};
    wakedb_reconciler* reconciler = NULL;
    OK(wakedb_reconciler_start, next.db, &options, PATIENCE, NULL, &reconciler);
    OK(wakedb_reconciler_wait, reconciler, WAKEDB_UNTIL_SETTLED, 0, PATIENCE, NULL);
    CHECK_GET(next.db, "tasks", 1, "{\"id\":1,\"owner\":\"on-call\"}");
    wakedb_free(reconciler);
    wakedb_free(next.db);
  }
}

static wakedb_outcome end_everything(void* context, const wakedb_attempt* attempt,
                                     wakedb_reply* reply) {
  Controller* controller = context;
  (void)attempt, (void)reply;
  sem_wait(&controller->entered);
  OK(wakedb_close, controller->db);
  wakedb_free(controller->reconciler);
  return WAKEDB_DONE;
}

TEST(AFunctionMayCloseItsDatabaseAndFreeItsReconciler) {
  Controller controller = {0};
  start_controller(&controller, (wakedb_reconciler_options){.reconcile = end_everything});
  sem_post(&controller.entered);
  sem_wait(&controller.released);
  GIVES(WAKEDB_CLOSED, wakedb_sync, controller.db, WAKEDB_FOREVER, NULL);
  OK(wakedb_close, controller.db);
  wakedb_free(controller.db);
}

TEST(AContextIsReleasedWhenStartingFails) {
  Controller controller = {.db = open_tasks()};
  sem_init(&controller.released, 0, 0);
  const wakedb_reconciler_options options = {.size = sizeof options,
                                             .name = "triage",
                                             .topics = NAMES("Unknown"),
                                             .reconcile = give_up,
                                             .release = note_release,
                                             .context = &controller};
  wakedb_reconciler* reconciler = NULL;
  GIVES(WAKEDB_INVALID_ARGUMENT, wakedb_reconciler_start, controller.db, &options, 0, NULL,
        &reconciler);
  end_controller(&controller);
}
