file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(xhs_tools STATIC ${sources})
target_link_libraries(xhs_tools PUBLIC xhs_driver PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)

find_file(PLOTLY_JS plotly.min.js PATHS "$ENV{XHS_ASSETS}" PATH_SUFFIXES plotly/package_data site-packages/plotly/package_data REQUIRED)
set(report "${CMAKE_CURRENT_SOURCE_DIR}/report")
set_source_files_properties(report/assets.cpp PROPERTIES
  COMPILE_DEFINITIONS "XHS_REPORT_FOLDER=\"${report}\";XHS_PLOTLY=\"${PLOTLY_JS}\""
  OBJECT_DEPENDS "${report}/page.css;${report}/page.js;${PLOTLY_JS}")

add_executable(xhsc xhsc/main.cpp)
target_link_libraries(xhsc PRIVATE xhs_tools)
target_link_options(xhsc PRIVATE ${XHS_OWN_RUNTIME})

add_executable(xhs_reference reference/main.cpp)
target_link_libraries(xhs_reference PRIVATE xhs_tools)
