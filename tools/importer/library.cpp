#include "tools/importer/library.h"

#include "driver/reported_name.h"
#include "passes/binding/legality.h"

namespace xhs::tools::importer {

Library::Library(const FileProvider& files) : files_(files) {
  std::string imports;
  for (const std::string_view name : files.library_modules())
    imports += text("import {} as module{}\n", name, imports.size());
  const frontend::Compilation listing = frontend::compile("--import", imports, files);
  for (const Global& global : listing.space->globals) {
    if (global.at.file == nullptr || !global.at.file->library()) continue;
    if (modules_.emplace(global.name, global.at.file->path()).second)
      names_[global.at.file->path()].push_back(global.name);
  }
}

std::string Library::suggest(std::string_view name) const {
  std::vector<std::string_view> known;
  known.reserve(modules_.size());
  for (const auto& [declared, module] : modules_) {
    if (declared != name) known.push_back(declared);
  }
  return ir::suggest(name, known);
}

Library::Module& Library::module(const std::string& name) {
  const auto [entry, added] = compiled_.try_emplace(name);
  Module& module = entry->second;
  if (added) {
    module.compilation = frontend::compile("--import", text("from {} import {}\n", name, join(names_[name])), files_);
    module.binding.emplace(*module.compilation.space, Point{});
  }
  return module;
}

Object* Library::instance(const std::string& name, Kind kind) {
  if (!has(name)) return nullptr;
  passes::Binding& binding = *module(module_of(name)).binding;
  for (const Global& global : binding.space().globals) {
    if (global.name == name && global.listed && global.sort == Global::Sort::Declaration && global.callable() &&
        global.type.kinds == only(kind))
      return binding.evaluator().global(global).object();
  }
  return nullptr;
}

const Part* Library::part(const std::string& name, Kind kind) {
  Object* object = instance(name, kind);
  return object == nullptr ? nullptr : &bind_part(*object);
}

const Protocol* Library::protocol(const std::string& name) {
  Object* object = instance(name, Kind::Protocol);
  return object == nullptr ? nullptr : &bind_protocol(*object);
}

std::vector<const Part*> Library::parts_beside(const std::string& neighbour, Kind kind) {
  std::vector<const Part*> parts;
  for (const std::string& name : names_[module_of(neighbour)]) {
    if (const Part* found = part(name, kind)) parts.push_back(found);
  }
  return parts;
}

const Part* Library::accelerator_like(std::string_view description) {
  const Part* best = nullptr;
  std::size_t most_words = 0;
  for (const auto& [module, names] : names_) {
    if (files_.library_module(module)->find("reported_as") == std::string_view::npos) continue;
    for (const Part* accelerator : parts_beside(names.front(), Kind::Accelerator)) {
      const std::size_t words = driver::match_name(description, accelerator->reported_as).required;
      if (words > most_words) std::tie(best, most_words) = std::pair(accelerator, words);
    }
  }
  return best;
}

std::optional<std::string> Library::first_fault(const std::string& spec) const {
  frontend::Compilation compilation = frontend::compile("imported.xhs", spec, files_);
  Diagnostics& diagnostics = compilation.diagnostics;
  if (!diagnostics.failed()) {
    passes::Binding binding(*compilation.space, Point{});
    attempt(diagnostics, [&] { diagnostics.add(passes::check_legality(binding).diagnostics); });
  }
  const auto error = std::ranges::find_if(diagnostics.all(), &Diagnostic::error);
  return error == diagnostics.all().end() ? std::nullopt : std::optional(error->message);
}

}  // namespace xhs::tools::importer
