// From each format, once it is read, to a spec. `device` is empty or in the library.
#pragma once

#include "frontend/readers/gpu_matrix.h"
#include "frontend/readers/infragraph.h"
#include "frontend/readers/slurm_topology.h"
#include "tools/importer/draft.h"

namespace xhs::tools::importer {

/// The library's parts that stand in for what a file does not name. Each becomes the default of a marked param.
inline constexpr const char* kUsualAccelerator = "h100_sxm";
inline constexpr const char* kUsualCpu = "xeon_8480c";
inline constexpr const char* kUsualNic = "connectx7";
inline constexpr const char* kUsualServer = "dgx_h100";

Draft from_graph(const frontend::InfraGraph& graph, const std::string& device, Library& library);
Draft from_slurm(const frontend::SlurmTopology& topology, const std::string& device, Library& library);
Draft from_matrix(const frontend::GpuMatrix& matrix, const std::string& device, Library& library);

}  // namespace xhs::tools::importer
