cmake_minimum_required(VERSION 3.25)

if(DEFINED ENV{CONDA_PREFIX})
  list(PREPEND CMAKE_PREFIX_PATH "$ENV{CONDA_PREFIX}") # or some libraries would silently come from /usr
endif()
find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE}")
endif()

project(xhsc VERSION 0.2.0 LANGUAGES C CXX) # LLVM's own checks need C

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
string(APPEND CMAKE_CXX_FLAGS " -pipe")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON) # for libxhs
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

# Programs carry their own C++ runtime, so that they need only the C library. Sanitizers bring theirs.
set(XHS_SANITIZE "" CACHE STRING "What to pass to -fsanitize=")
if(XHS_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=${XHS_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${XHS_SANITIZE})
  add_compile_definitions(XHS_SANITIZED) # which also checks the solvers' invariants
else()
  set(XHS_OWN_RUNTIME -static-libstdc++ -static-libgcc)
endif()

include(cmake/Dependencies.cmake)

# What all of our own code is compiled with.
add_library(xhs_options INTERFACE)
target_include_directories(xhs_options INTERFACE "${PROJECT_SOURCE_DIR}")
target_compile_options(xhs_options INTERFACE -Wall -Wextra -Wno-missing-field-initializers)
target_compile_options(xhs_options INTERFACE -Wno-unknown-warning-option -Wno-maybe-uninitialized) # wrong about std::variant
target_compile_options(xhs_options INTERFACE -ffp-contract=off) # the same figures with and without fused multiply-add

# xhs_library(NAME DEPENDENCY...): one static library from every source file beneath the current folder.
function(xhs_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC xhs_options ${ARGN})
endfunction()

enable_testing()
foreach(folder grammar ir frontend passes runtime stdlib driver tools plugins api tests fuzz bench)
  add_subdirectory(${folder})
endforeach()
include(cmake/Install.cmake)
if(SKBUILD)
  add_subdirectory(python)
endif()
