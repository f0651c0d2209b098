# Adds the target wakedb::lmdb, or else says why not in wakedb_lmdb_problem. LMDB has no CMake
# package of its own.

block(PROPAGATE wakedb_lmdb_problem)
  find_path(LMDB_INCLUDE_DIR lmdb.h)
  find_library(LMDB_LIBRARY lmdb)
  set(version "")
  if(LMDB_INCLUDE_DIR)
    file(STRINGS "${LMDB_INCLUDE_DIR}/lmdb.h" defines
      REGEX "^#define[ \t]+MDB_VERSION_(MAJOR|MINOR|PATCH)[ \t]")
    string(REGEX MATCHALL "[0-9]+" version "${defines}")
    list(JOIN version . version)
  endif()

  if(NOT LMDB_INCLUDE_DIR OR NOT LMDB_LIBRARY)
    set(wakedb_lmdb_problem "LMDB was not found. Its Debian package is liblmdb-dev.")
  elseif(version VERSION_LESS 0.9.24 OR version VERSION_GREATER_EQUAL 0.9.70)
    # Its development branches call themselves 0.9.70 and 0.9.90.
    string(CONCAT wakedb_lmdb_problem
      "${LMDB_INCLUDE_DIR}/lmdb.h is of LMDB ${version}. wakedb needs a release of LMDB 0.9, from "
      "0.9.24 on, whose file format is part of its own; LMDB 1.0 and the development branches may "
      "write another. Set LMDB_INCLUDE_DIR and LMDB_LIBRARY to such a release.")
  elseif(NOT TARGET wakedb::lmdb)
    add_library(wakedb::lmdb UNKNOWN IMPORTED)
    set_target_properties(wakedb::lmdb PROPERTIES
      IMPORTED_LOCATION "${LMDB_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${LMDB_INCLUDE_DIR}")
  endif()
endblock()
