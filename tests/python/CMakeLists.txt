# One test for each file, so that they run side by side.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
foreach(file IN LISTS files)
  cmake_path(GET file STEM stem)
  string(REPLACE test_ Python. name ${stem})
  # Python's development mode checks its allocations, and that the GIL is held for each.
  add_test(NAME ${name} COMMAND Python3::Interpreter -X dev -m pytest -q "${file}"
    -o "pythonpath=${PROJECT_BINARY_DIR}/python")
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS python ENVIRONMENT
    "PYTHONPYCACHEPREFIX=${CMAKE_CURRENT_BINARY_DIR};PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")
endforeach()
