// The command line, parsed.
#pragma once

#include "runtime/optimizer/explore.h"

namespace xhs::tools {

struct Call {
  std::vector<std::string> files;  ///< several only for `--format`
  bool simulate = false;
  bool explore = false;
  bool sensitivity = false;
  bool apply = false;
  bool json = false;
  bool markdown = false;
  bool format = false;
  bool check = false;
  bool init = false;
  bool lsp = false;
  std::string diff;
  std::string report;
  std::string diagnostics;
  std::vector<std::string> settings;
  std::string csv;
  std::string store;
  std::string emit;
  std::string output;
  runtime::SearchSettings search;
  std::vector<std::string> calibrate;
  std::vector<std::string> validate;
  bool afresh = false;
  std::string device;
  Count node_size = 0;
  std::optional<std::string> explain;
  std::optional<std::string> list;
  std::string workload;
  std::string import_from;
  bool units = false;
  std::string answer;  ///< of `--help`, `--version`, `--man` or `--completions`

  /// The spec; empty if none is named.
  const std::string& file() const;
  /// Equal for searches with the same answer and outputs, whatever their `--jobs` and `--store`.
  std::string question() const;
};

inline constexpr int kMostJobs = 4096;
inline constexpr Count kLargestBudget = Count{1} << 40;

/// The cores that fall to this process, if so many share the machine.
int default_jobs(int neighbours);

/// `neighbours` processes share this machine's cores. Throws `usage`.
Call parse_call(std::vector<std::string> arguments, int neighbours);

}  // namespace xhs::tools
