// InfraGraph, as YAML or JSON, and the spec that is made of it.
#include "fuzz/imports.h"

void xhs::fuzz::try_input(const std::string& input) {
  const SourceFile file("data", input);
  need_good_syntax(tools::importer::from_graph(frontend::read_infragraph(file), "", library()));
}
