add_executable(bench_launch launch.cpp)
target_link_libraries(bench_launch PRIVATE xhs_options)

add_executable(bench_inner inner.cpp)
target_link_libraries(bench_inner PRIVATE xhs_tools)
target_link_options(bench_inner PRIVATE -static-libstdc++ -static-libgcc)

add_executable(bench_mapping mapping.cpp)
target_link_libraries(bench_mapping PRIVATE xhs_tools)
target_link_options(bench_mapping PRIVATE -static-libstdc++ -static-libgcc)
