# Finds the third-party libraries. scripts/environment.yml names a set of versions that build together.

find_package(Threads REQUIRED)
find_package(fmt REQUIRED CONFIG)
find_package(Boost REQUIRED CONFIG)
find_package(Eigen3 REQUIRED CONFIG)
find_package(CLI11 REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED CONFIG)
find_package(Catch2 3 REQUIRED CONFIG)

# Static archives throughout: xhsc starts without loading anything but the C library.
set(ZLIB_USE_STATIC_LIBS ON)
find_package(ZLIB REQUIRED)

find_path(YAML_INCLUDE yaml.h HINTS "$ENV{XHS_YAML}/include" REQUIRED)
find_library(YAML_LIBRARY libyaml.a HINTS "$ENV{XHS_YAML}/lib" REQUIRED)

find_path(LLVM_INCLUDE llvm/ADT/DenseMap.h REQUIRED)
find_library(LLVM_SUPPORT libLLVMSupport.a REQUIRED)
find_library(LLVM_DEMANGLE libLLVMDemangle.a REQUIRED)
add_library(llvm_support INTERFACE)
target_include_directories(llvm_support SYSTEM INTERFACE "${LLVM_INCLUDE}")
target_link_libraries(llvm_support INTERFACE "${LLVM_SUPPORT}" "${LLVM_DEMANGLE}" ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS})

find_program(ANTLR_TOOL antlr4 REQUIRED)
find_path(ANTLR_INCLUDE antlr4-runtime.h PATH_SUFFIXES antlr4-runtime REQUIRED)
find_library(ANTLR_RUNTIME libantlr4-runtime.a REQUIRED)
