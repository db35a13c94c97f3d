xhs_library(xhs_runtime xhs_passes Eigen3::Eigen)
