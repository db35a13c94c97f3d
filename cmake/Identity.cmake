# Writes OUTPUT, which defines what driver/identity.h declares, from the files under ROOT.
function(digest variable)
  list(TRANSFORM ARGN PREPEND "${ROOT}/")
  file(GLOB_RECURSE files ${ARGN})
  set(all "")
  foreach(path IN LISTS files)
    file(SHA256 "${path}" own)
    string(APPEND all "${own}")
  endforeach()
  string(SHA256 all "${all}")
  string(SUBSTRING "${all}" 0 16 all)
  set(${variable} "${all}" PARENT_SCOPE)
endfunction()

digest(model ir/* passes/* runtime/* frontend/readers/* plugins/ordering.cpp)
digest(library stdlib/*)
file(CONFIGURE OUTPUT "${OUTPUT}" CONTENT "#include \"driver/identity.h\"
const xhs::driver::Identity xhs::driver::kIdentity = {\"${VERSION}\", \"${model}\", \"${library}\"};
")
