// Chakra traces of two ranks: the input is both, or has `RANK` between them.
#include "frontend/readers/chakra.h"
#include "fuzz/target.h"

void xhs::fuzz::try_input(const std::string& input) {
  const std::size_t split = input.find("RANK");
  frontend::read_chakra(Files({{"t.0.et", input.substr(0, split)},
                               {"t.1.et", split == std::string::npos ? input : input.substr(split + 4)}}),
                        "t", "", {});
}
