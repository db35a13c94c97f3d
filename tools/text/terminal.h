// Text for people: diagnostics with their source lines, tables, and a progress bar.
#pragma once

#include <ostream>

#include <functional>
#include "driver/launch.h"
#include "ir/support/diagnostic.h"
#include "ir/support/quantity.h"

namespace xhs::tools {

/// Standard output and standard error, or a test's stand-ins for them.
struct Console {
  std::ostream& out;
  std::ostream& err;
  bool interactive = false;  ///< standard error is a terminal
  bool colour = false;
  /// Asked during a search, which stops once it is true.
  std::function<bool()> interrupted;
  driver::Launch launch;
  std::istream* in = nullptr;          ///< for `--lsp`
  std::function<void()> search_ended;  ///< after which a signal is to end the program at once
  bool counts_seconds = false;         ///< a long call says so, from a thread of its own
};

std::string render(const Diagnostic& diagnostic, bool colour);

/// `simulating [###...] 3/17`
std::string progress_bar(std::string_view phase, Count done, Count all);
/// Redraws one line of an interactive console, and clears it when all is done.
void show_progress(const Console& console, std::string_view phase, Count done, Count all);

/// Rows in aligned columns. A column is set to the right if its cells start with digits.
class Table {
 public:
  using Row = std::vector<std::string>;
  void add(Row row) { rows_.push_back(std::move(row)); }
  bool empty() const { return rows_.empty(); }
  std::string draw(bool all_left = false) const;

 private:
  std::vector<Row> rows_;
};

}  // namespace xhs::tools
