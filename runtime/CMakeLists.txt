xhs_library(xhs_runtime xhs_passes Eigen3::Eigen)
target_link_libraries(xhs_runtime PRIVATE nlohmann_json::nlohmann_json)
