# The extension module of the Python package. Only a build through pyproject.toml comes here.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind REQUIRED CONFIG PATHS "$ENV{XHS_WHEEL_TOOLS}/nanobind/cmake" NO_DEFAULT_PATH)

# Debian's pyconfig.h includes a file beside Python's headers, outside the toolchain's sysroot.
list(GET Python_INCLUDE_DIRS 0 headers)
cmake_path(GET headers PARENT_PATH above_headers)
add_compile_options("-idirafter${above_headers}")

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(xhs_python STABLE_ABI NOMINSIZE PROTECT_STACK NB_SUPPRESS_WARNINGS NB_DOMAIN xhs ${sources})
set_target_properties(xhs_python PROPERTIES OUTPUT_NAME core)
target_link_libraries(xhs_python PRIVATE xhs_tools)
target_link_options(xhs_python PRIVATE ${XHS_OWN_RUNTIME} "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map")
add_dependencies(xhs_python xhs_ordering xhs_store)

# The package's folder is laid out as a prefix, so that the module finds its plugins in ../lib/xhsc as libxhs does.
install(TARGETS xhs_python LIBRARY DESTINATION _native COMPONENT python)
xhs_bundle(python PLUGINS xhs_ordering xhs_store PROGRAMS "_native/$<TARGET_FILE_NAME:xhs_python>")
