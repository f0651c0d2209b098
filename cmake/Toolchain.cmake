# How wakedb's own targets are compiled. A project that includes wakedb keeps its own settings.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

# Only the C API's example and tests are written in C.
if(WAKEDB_BUILD_PROGRAMS OR WAKEDB_BUILD_TESTS)
  enable_language(C)
  set(CMAKE_C_STANDARD 11)
  set(CMAKE_C_EXTENSIONS OFF)
endif()

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

  find_program(WAKEDB_CCACHE ccache)
  if(WAKEDB_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # With relative paths, every checkout shares one cache. By taking the compiler's own list of
    # headers, ccache need not preprocess each file a second time. Compilers are quicker with huge
    # pages, where the system offers them.
    set(CMAKE_CXX_COMPILER_LAUNCHER env GLIBC_TUNABLES=glibc.malloc.hugetlb=1
      "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" CCACHE_DEPEND=1 "${WAKEDB_CCACHE}")
  endif()
elseif(NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
  # A project that chose neither a build type nor a level would get a slow database unawares.
  add_compile_options("$<$<CONFIG:>:-O2;-DNDEBUG>")
endif()

# Each source file spends most of its time on the same standard headers, so files that are compiled
# as one take a third as long. The batches are small enough to keep a few cores busy.
if(WAKEDB_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)
  # GCC takes the included sources for headers, in which an unnamed namespace would be a mistake.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endif()

add_compile_options(-Wall -Wextra -Wconversion)
if(WAKEDB_WERROR)
  add_compile_options(-Werror)
endif()
