#include "passes/parallel/fusion.h"

namespace xhs::passes {

void fuse_residuals(ops::Block& block) {
  for (ops::Node& node : block.nodes) {
    if (node.purpose != ops::Purpose::Residual) continue;
    auto& sum = std::get<ops::Elementwise>(node.op);
    sum.traffic -= block.tensors[node.outputs[0].tensor].bytes();
    sum.launches = 0;
  }
}

}  // namespace xhs::passes
