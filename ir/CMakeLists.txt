xhs_library(xhs_ir llvm_support)
# Only text.cpp compiles fmt's implementation.
target_include_directories(xhs_ir SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(support/text.cpp PROPERTIES COMPILE_DEFINITIONS FMT_HEADER_ONLY)
