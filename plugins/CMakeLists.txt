# xhs_plugin(NAME LIBRARY...): lib/xhsc/NAME.so from NAME.cpp, built whenever xhsc is.
function(xhs_plugin name)
  add_library(xhs_${name} MODULE ${name}.cpp)
  target_link_libraries(xhs_${name} PRIVATE xhs_options ${ARGN})
  set_target_properties(xhs_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/xhsc")
  add_dependencies(xhsc xhs_${name})
endfunction()

find_path(AMD_INCLUDE amd.h PATH_SUFFIXES suitesparse REQUIRED)
find_library(AMD_LIBRARY amd REQUIRED)
find_path(METIS_INCLUDE metis.h REQUIRED)
find_library(METIS_LIBRARY metis REQUIRED)
xhs_plugin(ordering "${AMD_LIBRARY}" "${METIS_LIBRARY}")
target_include_directories(xhs_ordering SYSTEM PRIVATE "${AMD_INCLUDE}" "${METIS_INCLUDE}")
