# Run by `cmake --install`, with the directories `manual` and `headers`. The manual links to files of
# the source tree. Its links to headers now lead to the installed ones, and those to files that are
# not installed become plain text.

foreach(directory manual headers)
  cmake_path(ABSOLUTE_PATH ${directory} BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/" NORMALIZE)
endforeach()
cmake_path(RELATIVE_PATH headers BASE_DIRECTORY "${manual}/docs")

file(GLOB pages "$ENV{DESTDIR}${manual}/*.md" "$ENV{DESTDIR}${manual}/docs/*.md")
foreach(page IN LISTS pages)
  file(READ "${page}" text)
  string(REGEX REPLACE "\\]\\(\\.\\./[a-z]+/include/" "](${headers}/" text "${text}")
  string(REGEX REPLACE "\\[([^][]*)\\]\\((\\.\\./)?(bench|c|cdc|db|schema|tests|tools)/[^)]*\\)" "\\1"
    text "${text}")
  file(WRITE "${page}" "${text}")
endforeach()
