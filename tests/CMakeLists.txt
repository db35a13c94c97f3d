file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/preload/")
add_library(xhs_no_locks MODULE preload/no_locks.cpp)
set_target_properties(xhs_no_locks PROPERTIES CXX_VISIBILITY_PRESET default COMPILE_OPTIONS "" LINK_OPTIONS "")
file(GLOB cases CONFIGURE_DEPENDS cases/*.cases)
add_executable(xhs_tests ${sources})
target_link_libraries(xhs_tests PRIVATE xhs_tools xhs::xhs Catch2::Catch2WithMain nlohmann_json::nlohmann_json Boost::headers)
target_compile_definitions(xhs_tests PRIVATE XHS_SOURCE="${PROJECT_SOURCE_DIR}" XHS_BIN="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  XHS_NO_LOCKS="$<TARGET_FILE:xhs_no_locks>")
add_dependencies(xhs_tests xhsc xhs_reference api_example xhs_no_locks)
target_compile_options(xhs_tests PRIVATE -O0)
set_target_properties(xhs_tests PROPERTIES LINK_DEPENDS "${cases}") # so that new cases are discovered

include(Catch)
catch_discover_tests(xhs_tests)
add_test(NAME "scripts find or download an installer" COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/installer.sh")
