xhs_library(xhs_passes xhs_ir Boost::headers)
