wakedb_add_test(damage_test
  SOURCES bit_flip_test.cc bus_error_test.cc damaged_database_test.cc damaged_pack_test.cc key_file_test.cc
    room_test.cc sample_tables.cc
  LIBRARIES db_test_schema wakedb::lmdb)
