set(identity "${CMAKE_CURRENT_BINARY_DIR}/identity.cpp")
add_custom_target(xhs_identity
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DVERSION=${PROJECT_VERSION}" "-DOUTPUT=${identity}" -P "${PROJECT_SOURCE_DIR}/cmake/Identity.cmake"
  BYPRODUCTS "${identity}"
  COMMENT ""
  VERBATIM)
xhs_library(xhs_driver xhs_frontend xhs_runtime xhs_stdlib)
target_sources(xhs_driver PRIVATE "${identity}")
