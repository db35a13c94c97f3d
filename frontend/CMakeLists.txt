xhs_library(xhs_frontend xhs_ir)
target_link_libraries(xhs_frontend PRIVATE xhs_grammar nlohmann_json::nlohmann_json "${YAML_LIBRARY}")
set_source_files_properties(readers/yaml.cpp PROPERTIES COMPILE_OPTIONS "-isystem;${YAML_INCLUDE}")
