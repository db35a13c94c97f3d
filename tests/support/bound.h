// A spec compiled and bound at its defaults, for tests of the libraries beneath the command.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <random>

#include "driver/disk.h"
#include "frontend/compile.h"
#include "ir/results/table.h"
#include "runtime/evaluation/evaluation.h"
#include "tests/support/sandbox.h"
#include "tools/text/terminal.h"

namespace xhs::test {

inline std::string rendered(const Diagnostics& diagnostics) {
  std::string all;
  for (const Diagnostic& diagnostic : diagnostics.all()) all += tools::render(diagnostic, false);
  return all;
}

struct Bound {
  /// The spec must compile.
  explicit Bound(const std::string& spec, runtime::Options options = {})
      : compilation(frontend::compile("design.xhs", spec, disk)),
        runs((options.data = &disk, options)),
        design(checked(spec), {}, runs) {}

  /// The first of the portfolio.
  template <class Kind>
  const Kind& workload() {
    return std::get<Kind>(design.workload(*compilation.space->portfolio.at(0)));
  }
  const AnyResults& results() { return design.run(*compilation.space->portfolio.at(0)).results; }
  double result(std::string_view name) { return result_named(results(), name).value_or(Value(0)).number()->value; }

  driver::Disk disk;
  frontend::Compilation compilation;
  runtime::RunCache runs;
  runtime::Evaluation design;

 private:
  const Space& checked(const std::string& spec) const {
    INFO(spec << '\n' << rendered(compilation.diagnostics));
    REQUIRE(!compilation.diagnostics.failed());
    return *compilation.space;
  }
};

/// Seeded draws that are the same with every standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}
  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  /// Evenly on a logarithmic scale.
  double around(double low, double high) { return low * std::pow(high / low, between(0, 1'000'000) / 1e6); }
  template <class T>
  T among(std::initializer_list<T> values) {
    return values.begin()[between(0, static_cast<int>(values.size()) - 1)];
  }

 private:
  std::mt19937_64 random_;
};

}  // namespace xhs::test
