# wakedb_add_layer(NAME source...)
#
# Adds a layer of the library. The layers above it see only its include/. Its objects go into both
# the static and the shared library; programs and tests link wakedb::wakedb, and not a layer.
function(wakedb_add_layer name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PUBLIC include PRIVATE .)
  set_target_properties(${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
  # Without this, position-independent code may not inline one exported function into another.
  target_compile_options(${name} PRIVATE -fno-semantic-interposition)
endfunction()
