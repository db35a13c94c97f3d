// The matrix of `nvidia-smi topo -m`, and the spec that is made of it.
#include "fuzz/imports.h"

void xhs::fuzz::try_input(const std::string& input) {
  const SourceFile file("data", input);
  need_good_syntax(tools::importer::from_matrix(frontend::read_gpu_matrix(file), "", library()));
}
