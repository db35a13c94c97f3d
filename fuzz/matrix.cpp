// Matrix Market files.
#include "frontend/readers/matrix_market.h"
#include "fuzz/target.h"

void xhs::fuzz::try_input(const std::string& input) {
  frontend::read_matrix_market(Files({{"data", input}}), "data", {});
}
