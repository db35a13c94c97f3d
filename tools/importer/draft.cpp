#include "tools/importer/draft.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/StringRef.h>

#include "ir/space/builtins.h"
#include "ir/space/schema.h"

namespace xhs::tools::importer {
namespace {

constexpr std::string_view kLoopVariable = "i";
constexpr std::string_view kReserved[] = {"and",  "else",  "for",    "if",       "in",    "mod",        "not",
                                          "or",   "over",  "step",   "then",     "with",  "true",       "false",
                                          "none", "super", "system", "baseline", "every", kLoopVariable};

/// A file's own words may have anything in them, a line's end too.
std::string as_comment(std::string_view marker, std::string words) {
  constexpr std::size_t kWidth = 112;
  std::ranges::replace_if(words, [](unsigned char c) { return c < ' '; }, ' ');
  for (std::size_t at = 0; (at = words.find("\u00A0", at)) != std::string::npos;) words.replace(at, 2, " ");
  std::string out;
  for (std::string_view rest = words; !rest.empty();) {
    const std::size_t space = std::min(rest.rfind(' ', kWidth), rest.find(' ', kWidth));
    const std::size_t end = rest.size() <= kWidth ? rest.size() : std::min(space, rest.size());
    out += text("{} {}\n", marker, rest.substr(0, end));
    rest = llvm::StringRef(rest.substr(std::max<std::size_t>(end, 1))).ltrim();
  }
  return out;
}

/// Text with `{}` in the place of each of its numbers.
struct Pattern {
  std::string skeleton;
  std::vector<Count> numbers;

  void add(const PathSlice& slice, const Lists& lists) {
    const std::vector<ListName> names = lists(slice.first);
    for (std::size_t i = 0; i < names.size(); ++i) {
      const Count first = slice.first[i].index;
      const Count end = slice.last[i].index + 1;
      skeleton += (i == 0 ? "" : ".") + names[i].name;
      if (end - first == names[i].size) continue;
      skeleton += end - first == 1 ? "[{}]" : "[{}..<{}]";
      numbers.push_back(first);
      if (end - first > 1) numbers.push_back(end);
    }
  }

  /// In a loop, each number grows towards that of `next`.
  std::string write(const Pattern& next) const {
    std::string out;
    std::size_t done = 0;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const std::size_t hole = skeleton.find("{}", done);
      const Count growth = next.numbers[i] - numbers[i];
      const std::string multiple =
          text("{}{}", std::abs(growth) == 1 ? "" : text("{} * ", std::abs(growth)), kLoopVariable);
      out += skeleton.substr(done, hole - done);
      out += growth == 0       ? text("{}", numbers[i])
             : growth < 0      ? text("{} - {}", numbers[i], multiple)
             : numbers[i] == 0 ? multiple
                               : text("{} + {}", multiple, numbers[i]);
      done = hole + 2;
    }
    return out + skeleton.substr(done) + '\n';
  }
};

/// How often the first `period` statements come, each time with their numbers grown alike.
std::size_t rounds_of(std::span<const Pattern> statements, std::size_t period) {
  std::size_t alike = period;
  for (; alike < statements.size(); ++alike) {
    const Pattern& first = statements[alike % period];
    const Pattern& here = statements[alike];
    if (here.skeleton != first.skeleton) break;
    const Pattern& second = statements[alike % period + period];
    const auto round = static_cast<Count>(alike / period);
    const bool in_step = llvm::all_of(llvm::seq<std::size_t>(0, here.numbers.size()), [&](std::size_t i) {
      return here.numbers[i] == first.numbers[i] + round * (second.numbers[i] - first.numbers[i]);
    });
    if (!in_step) break;
  }
  return alike / period;
}

std::string in_loops(std::span<const Pattern> statements) {
  constexpr std::size_t kLongestBody = 16;
  constexpr std::size_t kFewestRounds = 3;
  std::string out;
  while (!statements.empty()) {
    std::size_t body = 1;
    std::size_t rounds = 1;
    for (std::size_t period = 1; period <= kLongestBody && period * kFewestRounds <= statements.size(); ++period) {
      const std::size_t found = rounds_of(statements, period);
      if (found >= kFewestRounds && found * period > rounds * body) std::tie(body, rounds) = std::pair(period, found);
    }
    if (rounds > 1) out += text("for {} in 0..<{} {{\n", kLoopVariable, rounds);
    for (std::size_t i = 0; i < body; ++i) out += statements[i].write(statements[rounds > 1 ? i + body : i]);
    if (rounds > 1) out += "}\n";
    statements = statements.subspan(body * rounds);
  }
  return out;
}

}  // namespace

Draft::Draft(Library& library, std::string origin) : library_(&library), origin_(std::move(origin)) {
  for (const std::string_view word : kReserved) names_.reserve(word);
}

std::string Draft::use(const std::string& name) {
  imports_[library_->module_of(name)].insert(name);
  names_.reserve(name);
  return name;
}

std::string Draft::name(const std::string& wanted) {
  const auto is_field = [](const std::string& word) {
    return std::ranges::any_of(
        std::array{Kind::Cluster, Kind::Accelerator, Kind::Switch, Kind::Memory, Kind::Protocol, Kind::Cable},
        [&](Kind kind) { return schema_of(kind)->find(word) != nullptr; });
  };
  std::string name = names_.take(wanted);
  while (library_->has(name) || is_field(name)) name = names_.take(wanted);
  return name;
}

bool Draft::hides(const std::string& name, Kind owner) const {
  const Schema* constructor = find_schema(name);
  return names_.has(name) || schema_of(owner)->find(name) != nullptr || find_builtin(name) != nullptr ||
         (constructor != nullptr && constructor->constructor);
}

std::string Draft::assume(const std::string& wanted, const std::string& value, const std::string& what) {
  params_ += as_comment("///", text("ASSUMED: {}.", what));
  std::string param = given(wanted, value);
  assumed_.push_back(text("`{}`", param));
  return param;
}

std::string Draft::given(const std::string& wanted, const std::string& value) {
  std::string param = names_.take(wanted);
  params_ += text("param {} = {}\n", param, value);
  return param;
}

void Draft::add_caveat(const std::string& caveat) {
  if (!llvm::is_contained(caveats_, caveat)) caveats_.push_back(caveat);
}

std::string Draft::write() const {
  std::string out = as_comment("//", origin_);
  for (const std::string& caveat : caveats_) out += as_comment("//", text("Note: {}.", caveat));
  for (const auto& [module, names] : imports_)
    out += text("from {} import {}\n", module, join({names.begin(), names.end()}));
  return text("{}\n{}\n{}\nsystem = {}\n", out, params_, declarations_, system_);
}

std::string selection_of(std::span<const ComponentPath> places, const Lists& lists) {
  Pattern pattern;
  for (const PathSlice& slice : fold_into_slices(places)) {
    if (!pattern.skeleton.empty()) pattern.skeleton += ", ";
    pattern.add(slice, lists);
  }
  return pattern.write(pattern);
}

std::string links_between(std::span<const ComponentPath> near, std::span<const ComponentPath> far, const Lists& lists,
                          std::string_view ending) {
  std::vector<Pattern> statements;
  while (!near.empty()) {
    const std::size_t length = common_slice_length({near, far});
    Pattern& statement = statements.emplace_back("link ");
    statement.add(slice_of(near.first(length)), lists);
    statement.skeleton += " -- ";
    statement.add(slice_of(far.first(length)), lists);
    statement.skeleton += ending;
    near = near.subspan(length);
    far = far.subspan(length);
  }
  return in_loops(statements);
}

}  // namespace xhs::tools::importer
