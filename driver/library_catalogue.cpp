#include "driver/library_catalogue.h"

#include <llvm/ADT/StringExtras.h>

#include "driver/reported_name.h"
#include "driver/spec.h"
#include "ir/space/tables/calibrations.h"
#include "ir/support/text.h"
#include "ir/support/units.h"
#include "passes/binding/binding.h"

namespace xhs::driver {

struct LibraryCatalogue::Unit {
  frontend::Compilation compilation;
  std::optional<passes::Binding> binding;
};

LibraryCatalogue::LibraryCatalogue(const FileProvider& files, const std::string& own, Diagnostics& diagnostics)
    : files_(files) {
  std::vector<std::string> specs;
  if (!own.empty()) specs.push_back("import " + quote(own));
  for (const std::string_view module : files.library_modules()) specs.push_back(import_all(files, module));
  for (const std::string& spec : specs) {
    Unit& unit = compile(spec);
    diagnostics.add(unit.compilation.diagnostics);
    if (diagnostics.failed()) return;
    for (const Global& global : unit.compilation.space->globals) {
      if (global.sort != Global::Sort::Declaration || !global.callable() || !(global.listed || global.at.users()))
        continue;
      const bool added = entries_.try_emplace(global.name, &unit, &global).second;
      if (added && global.type.kinds == only(Kind::Accelerator)) accelerators_.push_back(global.name);
    }
  }
}

LibraryCatalogue::~LibraryCatalogue() { machines_.clear(); }

LibraryCatalogue::Unit& LibraryCatalogue::compile(const std::string& spec) {
  Unit& unit = *units_.emplace_back(std::make_unique<Unit>());
  unit.compilation = frontend::compile("--calibrate", spec, files_);
  if (!unit.compilation.diagnostics.failed()) unit.binding.emplace(*unit.compilation.space, Point{});
  return unit;
}

const Global* LibraryCatalogue::declaration(const std::string& name, Kind kind) const {
  const auto found = entries_.find(name);
  return found != entries_.end() && found->second.global->type.kinds == only(kind) ? found->second.global : nullptr;
}

Object* LibraryCatalogue::instance(const std::string& name, Kind kind) {
  const Global* global = declaration(name, kind);
  return global == nullptr ? nullptr : entries_.at(name).unit->binding->evaluator().global(*global).object();
}

std::string LibraryCatalogue::accelerator(const std::string& name, Location at) {
  for (const std::string& spelling : {name, llvm::StringRef(name).lower()}) {
    if (declaration(spelling, Kind::Accelerator) != nullptr) return spelling;
  }
  const Code code = at.file != nullptr ? Code::DataFile : Code::Usage;
  const std::string help = "name one with `--device`; to add your own, run `xhsc parts.xhs --calibrate ...`";
  std::string best;
  NameMatch nearest;
  for (const std::string& known : accelerators_) {
    if (words_of(name) == words_of(known)) return known;
    const NameMatch match = match_name(name, part(known).reported_as);
    const auto fit = [](const NameMatch& of) { return std::pair(of.required, -count_of(of.unknown)); };
    if (match.required == 0 || fit(match) <= fit(nearest)) continue;
    best = known;
    nearest = match;
  }
  if (best.empty()) {
    const std::string guess = suggest(name, {accelerators_.begin(), accelerators_.end()});
    fail(code, at, text("there is no accelerator `{}`", name), guess.empty() ? help : guess);
  }
  // Users name their own part by as little as they like. The library's have siblings that it lacks.
  const Part& found = part(best);
  if (nearest.unknown.empty() || Subject(found, found.reported_as).at().users()) return best;
  fail(code, at,
       text("there is no accelerator `{}`: the nearest is `{}`, which is never called `{}`", name, best,
            join(nearest.unknown, " ")),
       help);
}

std::string LibraryCatalogue::accelerator_in(const std::string& file_name) {
  const std::vector<std::string> words = words_of(file_name);
  std::string best;
  std::tuple<Count, std::size_t> nearest;
  for (const std::string& known : accelerators_) {
    const std::vector<std::string> own = words_of(known);
    if (own.empty() || !llvm::is_contained(words, own.front())) continue;
    const std::tuple fit(
        std::ranges::count_if(own, [&](const std::string& word) { return llvm::is_contained(words, word); }),
        match_name(file_name, part(known).reported_as).required);
    if (fit <= nearest) continue;
    best = known;
    nearest = fit;
  }
  return best;
}

Model LibraryCatalogue::model(const std::string& name, Location at) {
  Object* found = instance(name, Kind::Model);
  if (found == nullptr)
    fail(Code::DataFile, at, text("there is no model `{}`", name),
         "declare it in a file of your own, and run `xhsc parts.xhs --calibrate ...`");
  return bind_model(*found);
}

runtime::Device LibraryCatalogue::device(const std::string& gpu) {
  const auto [entry, added] = devices_.try_emplace(gpu);
  if (added) entry->second = runtime::device_of(part(gpu));
  return entry->second;
}

const Slice* LibraryCatalogue::ports(const std::string& gpu, std::string_view name) {
  const std::vector<Slice>& all = part(gpu).ports.slices;
  const auto found = std::ranges::find(all, name, &Slice::name);
  return found == all.end() ? nullptr : &*found;
}

Count LibraryCatalogue::largest_domain(const std::string& gpu) {
  const Slice* scale_up = ports(gpu, "scale_up");
  return scale_up == nullptr ? 0 : scale_up->protocol->max_domain.value_or(std::numeric_limits<Count>::max());
}

std::optional<Software> LibraryCatalogue::software(const std::string& name) {
  Object* found = instance(name, Kind::Software);
  return found == nullptr ? std::nullopt : std::optional(bind<Software>(*found));
}

/// A domain is joined by the GPUs' `scale_up` ports, or failing those by a switch on their `host` ports.
runtime::Machine& LibraryCatalogue::machine(const runtime::Testbed& testbed) {
  if (const auto known = machines_.find(testbed); known != machines_.end()) return known->second;
  const Entry& gpu = entries_.at(testbed.gpu);
  const bool scale_up = ports(testbed.gpu, "scale_up") != nullptr;
  if (!scale_up && ports(testbed.gpu, "host") == nullptr) {
    throw Failure(
        fault_in(part(testbed.gpu), Code::MissingField,
                 text("`{}` needs a `scale_up` or a `host` port, whose rate the fit compares with", testbed.gpu)));
  }
  const std::string& path = gpu.global->at.file->path();
  Unit& unit = compile(
      text(R"(from {} import {} as measured
    from std.racks import shares
    from std.sketch import sketch_domain
    protocol lane {{ bandwidth = {} }}
    node hosted(count: int) {{
      part gpus[count] = measured with {{ port host = lane }}
      part bridges = bridge(count)
      link gpus.host -- bridges.down
    }}
    switch bridge(count: int) {{ port down[count] = lane }}
    cluster testbed {{
      part domains = [{} for size in shares({}, {})]
      if len(domains) > 1 {{ fabric scale_out = ideal({}) over domains.gpus }}
    }}
    system = testbed
    workload everywhere: collective {{ op = all_reduce; size = 1 B }})",
           gpu.global->at.users() ? quote(path) : path, testbed.gpu,
           scale_up ? "sum(measured.scale_up.bandwidth)" : "measured.host.bandwidth",
           scale_up ? text("sketch_domain(measured, size, lane.bandwidth, 0 s, {})", testbed.reduces) : "hosted(size)",
           testbed.count, testbed.domain, show_exactly(testbed.nic)));
  if (!unit.binding) throw Failure(unit.compilation.diagnostics.all().front());
  const Workload& workload = common(unit.binding->workload(*unit.compilation.space->portfolio[0]));
  return machines_.try_emplace(testbed, unit.binding->built_system(), workload).first->second;
}

}  // namespace xhs::driver
