wakedb_add_test(crash_test
  SOURCES
    interleaving_test.cc
    kill_test.cc
    ledger.cc
    power_loss_test.cc
    simulated_disk.cc
  LIBRARIES db_test_schema)
