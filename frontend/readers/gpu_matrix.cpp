#include "frontend/readers/gpu_matrix.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <span>

#include "frontend/readers/word_lines.h"

namespace xhs::frontend {
namespace {

using Reach = GpuMatrix::Reach;

bool starts_with_first_gpu(const WordLine& line) { return line[0].text() == "GPU0"; }

/// The names of the columns, up to `CPU Affinity` and what follows it.
std::span<const Location> devices_in(const WordLine& head, Count& gpus) {
  if (head.size() > 1 && head[1].text() == "X")
    fail(Code::DataFile, head[0], "the matrix lacks its first line, which names the columns");
  const auto end = std::ranges::find_if(
      head, [](const Location& word) { return word.text() == "CPU" || word.text() == "NUMA" || word.text() == "GPU"; });
  const std::span<const Location> devices(head.begin(), end);
  if (count_of(devices) > GpuMatrix::kMostDevices)
    fail(Code::Limit, head[0], text("a matrix may have at most {} columns", GpuMatrix::kMostDevices));
  while (gpus < count_of(devices) && devices[gpus].text() == text("GPU{}", gpus)) ++gpus;
  for (const Location& nic : devices.subspan(gpus)) {
    if (nic.text().starts_with("GPU")) fail(Code::DataFile, nic, text("expected `GPU{}` or a NIC here", gpus));
  }
  return devices;
}

GpuMatrix::Cell read_cell(const Location& word, bool diagonal, bool between_gpus) {
  llvm::StringRef cell = word.text();
  if (diagonal != (cell == "X"))
    fail(Code::DataFile, word, diagonal ? "expected `X` here, where a device meets itself" : "`X` is off the diagonal",
         "a cell before it may be missing, or one too many");
  if (diagonal) return {};
  if (cell == "PIX" || cell == "PXB") return {Reach::Bridges};
  if (cell == "PHB" || cell == "NODE") return {Reach::NumaNode};
  if (cell == "SYS" || cell == "SOC") return {Reach::System};  // early drivers print SOC
  Count links = 0;
  if (!cell.consume_front("NV") || cell.getAsInteger(10, links) || links < 1 || links > GpuMatrix::kMostLinks)
    fail(Code::DataFile, word, text("`{}` is not NV#, PIX, PXB, PHB, NODE or SYS", word.text()),
         "the matrix is that of `nvidia-smi topo -m`");
  if (!between_gpus) fail(Code::DataFile, word, "NVLinks join only GPUs");
  return {Reach::Hidden, links};
}

}  // namespace

bool is_gpu_matrix(const SourceFile& file) {
  return std::ranges::any_of(word_lines(file, false), starts_with_first_gpu);
}

GpuMatrix read_gpu_matrix(const SourceFile& file) {
  const std::vector<WordLine> all = word_lines(file, false);
  const std::span<const WordLine> lines(std::ranges::find_if(all, starts_with_first_gpu), all.end());
  if (lines.empty()) fail(Code::DataFile, {&file, 0, 0}, "no line starts with `GPU0`");
  GpuMatrix matrix;
  const std::span<const Location> devices = devices_in(lines[0], matrix.gpus);
  const Count size = count_of(devices);
  for (Count row = 0; row < size; ++row) {
    const std::string_view name = devices[row].text();
    if (row + 1 == count_of(lines))
      fail(Code::DataFile, lines.back().back(), text("the matrix ends before the row of `{}`", name));
    const WordLine& words = lines[row + 1];
    if (words[0].text() != name) fail(Code::DataFile, words[0], text("expected the row of `{}` here", name));
    if (count_of(words) <= size)
      fail(Code::DataFile, words.back(), text("this row has {} of its {} cells", words.size() - 1, size));
    std::vector<GpuMatrix::Cell>& cells = matrix.cells.emplace_back();
    for (Count column = 0; column < size; ++column) {
      const Location& word = words[column + 1];
      cells.push_back(read_cell(word, row == column, std::max(row, column) < matrix.gpus));
      if (column < row && word.text() != lines[column + 1][row + 1].text())
        fail(Code::DataFile, word,
             text("this is `{}`, but the row of `{}` has `{}` for the same pair", word.text(), devices[column].text(),
                  lines[column + 1][row + 1].text()));
    }
    const std::string_view after = count_of(words) > size + 1 ? words[size + 1].text() : "N/A";
    if (after != "N/A" && !llvm::isDigit(after[0]))
      fail(Code::DataFile, words[size + 1], text("this row has more than its {} cells", size));
    if (row < matrix.gpus) matrix.affinities.emplace_back(after == "N/A" ? "" : after);
  }
  for (const WordLine& later : lines.subspan(size + 1)) {
    if (starts_with_first_gpu(later))
      fail(Code::DataFile, later[0], "a second matrix starts here", "import one server's at a time");
  }
  return matrix;
}

}  // namespace xhs::frontend
