file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(xhs_tools STATIC ${sources})
target_link_libraries(xhs_tools PUBLIC xhs_frontend xhs_runtime xhs_stdlib PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(xhs_tools PRIVATE XHSC_VERSION="${PROJECT_VERSION}")

add_executable(xhsc xhsc/main.cpp)
target_link_libraries(xhsc PRIVATE xhs_tools)
target_link_options(xhsc PRIVATE -static-libstdc++ -static-libgcc)
