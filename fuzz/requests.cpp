// Request traces, as tables and as lines of JSON, with their dates and gzip.
#include "frontend/readers/requests.h"
#include "fuzz/target.h"

void xhs::fuzz::try_input(const std::string& input) {
  frontend::read_requests(Files({{"data", input}}), "data", {}, {});
}
