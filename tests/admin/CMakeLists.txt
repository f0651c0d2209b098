wakedb_add_test(admin_test
  SOURCES
    append_test.cc
    compact_test.cc
    consumer_copy_test.cc
    copy_test.cc
    expiry_test.cc
    forget_test.cc
    histories.cc
    interruption_test.cc
    pack_test.cc
    repair_test.cc
    replica_test.cc
    verify_test.cc
  LIBRARIES crash_test_lmdb_writes crash_test_support)
