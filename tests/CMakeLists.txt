file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB cases CONFIGURE_DEPENDS cases/*.cases)
add_executable(xhs_tests ${sources})
target_link_libraries(xhs_tests PRIVATE xhs_tools xhs::xhs Catch2::Catch2WithMain nlohmann_json::nlohmann_json Boost::headers)
target_compile_definitions(xhs_tests PRIVATE XHS_SOURCE="${PROJECT_SOURCE_DIR}" XHS_BIN="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(xhs_tests xhsc xhs_reference api_example)
target_compile_options(xhs_tests PRIVATE -O0)
set_target_properties(xhs_tests PROPERTIES LINK_DEPENDS "${cases}") # so that new cases are discovered

include(Catch)
catch_discover_tests(xhs_tests)
add_test(NAME "scripts find or download an installer" COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/installer.sh")
