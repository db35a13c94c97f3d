xhs_library(xhs_frontend xhs_ir)
target_link_libraries(xhs_frontend PRIVATE xhs_grammar nlohmann_json::nlohmann_json)
