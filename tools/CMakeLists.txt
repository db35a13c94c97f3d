file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
set(identity "${CMAKE_CURRENT_BINARY_DIR}/identity.cpp")
add_custom_target(xhs_identity
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DVERSION=${PROJECT_VERSION}" "-DOUTPUT=${identity}" -P "${PROJECT_SOURCE_DIR}/cmake/Identity.cmake"
  BYPRODUCTS "${identity}"
  COMMENT ""
  VERBATIM)
add_library(xhs_tools STATIC ${sources} "${identity}")
target_link_libraries(xhs_tools PUBLIC xhs_frontend xhs_runtime xhs_stdlib PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)

find_file(PLOTLY_JS plotly.min.js PATHS "$ENV{XHS_ASSETS}" PATH_SUFFIXES plotly/package_data site-packages/plotly/package_data REQUIRED)
set(report "${CMAKE_CURRENT_SOURCE_DIR}/xhsc/report")
set_source_files_properties(xhsc/report/assets.cpp PROPERTIES
  COMPILE_DEFINITIONS "XHS_REPORT_FOLDER=\"${report}\";XHS_PLOTLY=\"${PLOTLY_JS}\""
  OBJECT_DEPENDS "${report}/page.css;${report}/page.js;${PLOTLY_JS}")

add_executable(xhsc xhsc/main.cpp)
target_link_libraries(xhsc PRIVATE xhs_tools)
target_link_options(xhsc PRIVATE ${XHS_OWN_RUNTIME})

add_executable(xhs_reference reference/main.cpp)
target_link_libraries(xhs_reference PRIVATE xhs_tools)
