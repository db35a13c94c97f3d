// Sparse LU and HPCG against plain elimination, published counts and measured ratings.
#include <catch2/catch_test_macros.hpp>
#include <set>

#include "ir/support/text.h"
#include "runtime/workloads/sparse_lu/block_lu.h"
#include "runtime/workloads/sparse_lu/symbolic.h"
#include "tests/support/bound.h"
#include "tests/support/sandbox.h"

namespace xhs::test {

TEST_CASE("fill, FLOPs and block kernels equal those of a plain elimination") {
  Dice dice(8);
  for (int trial = 0; trial < 60; ++trial) {
    const int size = dice.between(1, 40);
    const int block = dice.between(1, 9);
    std::vector<std::pair<int, int>> entries(dice.between(0, 2 * size));
    std::vector<std::set<int>> below(size);
    for (auto& [row, column] : entries) {
      row = dice.between(0, size - 1);
      column = dice.between(0, size - 1);
      if (row != column) below[std::min(row, column)].insert(std::max(row, column));
    }
    Count fill = size;
    double flops = 0;
    std::set<std::pair<int, int>> blocks;
    for (int column = 0; column < size; ++column) {
      const auto count = static_cast<double>(below[column].size());
      fill += count_of(below[column]);
      flops += count + 2 * count * count;
      blocks.insert({column / block, column / block});
      for (const int row : below[column]) {
        below[row].insert(below[column].upper_bound(row), below[column].end());
        blocks.insert({{row / block, column / block}, {column / block, row / block}});
      }
    }
    Count updates = 0;
    for (const auto& [i, k] : blocks) {
      for (int j = k + 1; i > k && j <= size / block; ++j)
        updates += blocks.contains({k, j}) && blocks.contains({i, j}) ? 1 : 0;
    }
    const auto lu = runtime::sparse::plan_block_lu(symmetric_pattern(size, entries), FillOrdering::Natural, block);
    const Count diagonal = ceil_div(size, block);
    CHECK(lu->fill == fill);
    CHECK(lu->flops == flops);
    CHECK(lu->kernels ==
          std::array{diagonal, (count_of(blocks) - diagonal) / 2, (count_of(blocks) - diagonal) / 2, updates});
  }
}

TEST_CASE("blocks along the elimination tree keep its fill and its FLOPs, and none is too large") {
  using namespace runtime::sparse;
  Dice dice(9);
  for (int trial = 0; trial < 40; ++trial) {
    const int size = dice.between(1, 200);
    const int block = dice.between(1, 20);
    std::vector<std::pair<int, int>> entries(dice.between(0, 2 * size));
    for (auto& [row, column] : entries)
      std::tie(row, column) = std::pair(dice.between(0, size - 1), dice.between(0, size - 1));
    const SparsePattern matrix = symmetric_pattern(size, entries);
    const auto regular = plan_block_lu(reorder(matrix, FillOrdering::Amd), FillOrdering::Natural, block);
    const auto along_tree = plan_block_lu(matrix, FillOrdering::Amd, block);
    CHECK(along_tree->fill == regular->fill);
    CHECK(along_tree->flops == regular->flops);
    CHECK(std::ranges::max(along_tree->work, {}, &BlockLu::Work::width).width <= block);
  }
}

TEST_CASE("real matrices have the fill and FLOPs of their index") {
  const std::vector<Indexed> index = indexed_facts("matrices");
  REQUIRE(!index.empty());
  for (const Indexed& facts : index) {
    for (const std::string ordering : {"natural", "amd"}) {
      INFO(facts.at("file") << ' ' << ordering);
      const Sandbox box;
      const Json all = box.run(text("from std.nvidia import h100_sxm\nsystem = h100_sxm\nworkload w: sparse_lu {{ "
                                    "matrix = {}; ordering = {} }}",
                                    quote(facts.at("file")), ordering),
                               {"--simulate", "--json"})
                           .json();
      const double fill = std::stod(facts.at(ordering + "_nnz_l"));
      if (fill > 1e9) {
        CHECK(contains(all["diagnostics.0.message"].text(), grouped(std::llround(fill))));
        CHECK(contains(all["diagnostics.0.help"].text(), "reorder"));
        continue;
      }
      const Json w = all["workloads.w"];
      const double tolerance = ordering == "amd" ? 0.05 : 1e-14;
      CHECK(w["fill"].number() == Near{fill, tolerance});
      CHECK(w["flops"].number() == Near{std::stod(facts.at(ordering + "_lu_flops")), tolerance});
      if (ordering == "natural") {
        CHECK(text("{}/{}/{}/{}", w["kernels.getrf"].text(), w["kernels.tstrf"].text(), w["kernels.gessm"].text(),
                   w["kernels.ssssm"].text()) == facts.at("natural_nb256_getrf/tstrf/gessm/ssssm"));
      }
    }
  }
}

TEST_CASE("the measured HPCG ratings of A100s are predicted within 15%") {
  int rated = 0;
  for (const std::string& line : split(read_file(data_path("hpcg.csv")), '\n')) {
    const std::vector<std::string> cells = split(line, ',');
    if (cells.size() < 5 || !cells[1].starts_with("a100")) continue;
    const std::vector<std::string> local = split(cells[3], 'x');
    const int gpus = std::stoi(cells[2]);
    const int each = gpus == 4 ? 2 : 4;
    const Json w =
        results(text("from std.nvidia import {0}\nfrom std.sketch import two_tier\nsystem = two_tier({0}, {1}, 4, 25 "
                     "GB/s)\nworkload w: hpcg {{ grid = [{2} * {3}, {2} * {4}, {5} * {6}] }}",
                     cells[1] == "a100_40gb" ? "a100_40gb" : "a100_80gb", gpus, each, local[0], local[1],
                     gpus / each / each, local[2]))["workloads.w"];

    CHECK(w["flop_rate"].number() == Near{std::stod(cells[4]) * 1e9, 0.15});
    ++rated;
  }
  CHECK(rated == 2);
}

TEST_CASE("no order gives a grid less fill than the bound that it is refused by") {
  using namespace runtime::sparse;
  for (const std::vector<Count>& sides :
       {std::vector<Count>{2000}, {150, 150}, {3, 3, 900}, {4, 60, 60}, {24, 24, 24}}) {
    for (const FillOrdering ordering : {FillOrdering::Amd, FillOrdering::Metis}) {
      const SparsePattern pattern = reorder(grid_pattern(sides), ordering);
      CHECK(least_grid_fill(sides) < real(count_fill(pattern, elimination_tree(pattern))));
    }
  }
}

}  // namespace xhs::test
