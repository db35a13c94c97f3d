# Embeds the library's files, so that xhsc needs none at run time.
file(GLOB files CONFIGURE_DEPENDS *.xhs *.json)
set(generated "${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp")
add_custom_command(
  OUTPUT "${generated}"
  COMMAND "${CMAKE_COMMAND}" "-DFILES=${files}" "-DOUTPUT=${generated}" -P "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake"
  DEPENDS ${files} "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake"
  COMMENT "Embedding the standard library"
  VERBATIM)
add_library(xhs_stdlib STATIC "${generated}")
target_link_libraries(xhs_stdlib PUBLIC xhs_options)
