# The Python package, which is laid out in python/ of the build directory.

# The scripts install pytest for the system's Python, which need not be the first in the PATH.
find_program(Python3_EXECUTABLE python3 HINTS /usr/bin)
if(WAKEDB_BUILD_WHEEL)
  set(required REQUIRED)
endif()
find_package(Python3 3.11 ${required} COMPONENTS Interpreter Development.Module)
if(NOT Python3_FOUND)
  message(NOTICE "The Python package is left out: it needs Python 3.11 or later, with its headers.")
  return()
endif()

add_library(wakedb_python MODULE
  native/arguments.cc
  native/calls.cc
  native/database.cc
  native/feeds.cc
  native/interpreter.cc
  native/module.cc
  native/reconciler.cc
  native/row_from_dict.cc
  native/row_to_dict.cc
  native/sql.cc
  native/tables.cc
  native/writing.cc
  $<TARGET_OBJECTS:wakedb_sql>
  $<TARGET_OBJECTS:wakedb_c_layer>
)
set(package "${PROJECT_BINARY_DIR}/python/wakedb")
set_target_properties(wakedb_python PROPERTIES
  PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY "${package}"
  CXX_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN/libraries"
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map")
# With the stable ABI, one build serves every Python from 3.11 on.
target_compile_definitions(wakedb_python PRIVATE Py_LIMITED_API=0x030B0000)
# Rows are read and built with the schema layer's own code.
target_include_directories(wakedb_python PRIVATE
  "${PROJECT_SOURCE_DIR}/schema" "${PROJECT_SOURCE_DIR}/c/include"
  $<TARGET_PROPERTY:flatbuffers::flatbuffers,INTERFACE_INCLUDE_DIRECTORIES>)
# It shares libwakedb with whatever else its process loads, such as the extension for SQLite, since
# LMDB allows a process to open a database only once.
pkg_check_modules(sqlite3 REQUIRED IMPORTED_TARGET sqlite3)
target_link_libraries(wakedb_python PRIVATE
  wakedb::shared wakedb_sql_tables fmt::fmt PkgConfig::sqlite3 Python3::Module)
# The older kind of search path also serves the libraries that libwakedb needs.
target_link_options(wakedb_python PRIVATE LINKER:--disable-new-dtags
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map")

file(GLOB sources CONFIGURE_DEPENDS wakedb/*.py wakedb/*.pyi wakedb/py.typed)
file(MAKE_DIRECTORY "${package}")
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK "${source}" "${package}/${name}" SYMBOLIC COPY_ON_ERROR)
endforeach()

if(WAKEDB_BUILD_WHEEL)
  install(FILES ${sources} DESTINATION wakedb COMPONENT python)
  install(TARGETS wakedb_python LIBRARY DESTINATION wakedb COMPONENT python)
  install(TARGETS wakedb_shared RUNTIME_DEPENDENCY_SET needed
    LIBRARY DESTINATION wakedb/libraries COMPONENT python NAMELINK_SKIP)
  # The wheel carries the libraries that a system with Python may lack, LMDB 0.9 among them.
  # OpenSSL and SQLite stay the system's, as they do for Python itself.
  install(RUNTIME_DEPENDENCY_SET needed DESTINATION wakedb/libraries COMPONENT python
    PRE_INCLUDE_REGEXES "^lib(flatbuffers|fmt|lmdb|simdjson|xxhash|zstd)\\."
    PRE_EXCLUDE_REGEXES ".")
endif()
