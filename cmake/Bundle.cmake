# Run at installation: copies PLUGINS to lib/xhsc with what they need of LIBRARIES, but for what the plugins in PRESENT
# have brought already. Every path to the toolchain's environment is removed from them, and from the installed PROGRAMS.
set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
set(CMAKE_GET_RUNTIME_DEPENDENCIES_PLATFORM linux+elf)
if(POLICY CMP0207)
  cmake_policy(SET CMP0207 NEW)
endif()

function(needed_by variable)
  set(found "")
  if(ARGN)
    file(GET_RUNTIME_DEPENDENCIES MODULES ${ARGN} DIRECTORIES "${LIBRARIES}" RESOLVED_DEPENDENCIES_VAR found
      CONFLICTING_DEPENDENCIES_PREFIX conflicts
      PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread|util|resolv))\\.so") # the C library is the machine's
    foreach(name IN LISTS conflicts_FILENAMES)
      list(GET conflicts_${name} 0 first)
      list(APPEND found "${first}")
    endforeach()
  endif()
  set(${variable} "${found}" PARENT_SCOPE)
endfunction()
needed_by(needed ${PLUGINS})
needed_by(brought ${PRESENT})
list(TRANSFORM brought REPLACE ".*/" "")

foreach(path IN LISTS PLUGINS needed)
  cmake_path(GET path FILENAME name)
  list(FIND brought "${name}" place)
  if(place EQUAL -1)
    file(REAL_PATH "${path}" real)
    file(INSTALL "${real}" DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/xhsc" RENAME "${name}" TYPE FILE)
    file(READ_ELF "${real}" RPATH old_path RUNPATH run_path)
    if("${old_path}${run_path}" MATCHES "(^|[;:])/")
      file(RPATH_SET FILE "${prefix}/lib/xhsc/${name}" NEW_RPATH "$ORIGIN")
    endif()
  endif()
endforeach()

foreach(program IN LISTS PROGRAMS)
  file(RPATH_REMOVE FILE "${prefix}/${program}")
endforeach()
