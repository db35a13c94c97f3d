add_executable(bench_launch launch.cpp)
target_link_libraries(bench_launch PRIVATE xhs_options)

foreach(name inner mapping strategies structures)
  add_executable(bench_${name} ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE xhs_tools)
  target_link_options(bench_${name} PRIVATE ${XHS_OWN_RUNTIME})
endforeach()

add_executable(bench_api_checks api_checks.cpp)
target_link_libraries(bench_api_checks PRIVATE xhs_options xhs::xhs)
