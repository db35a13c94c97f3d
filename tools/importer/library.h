// The standard library by name, for an import to use its parts. A module is compiled when it is first asked for.
#pragma once

#include <map>

#include "frontend/compile.h"
#include "passes/binding/binding.h"

namespace xhs::tools::importer {

class Library {
 public:
  explicit Library(const FileProvider& files);

  bool has(std::string_view name) const { return modules_.contains(name); }
  const std::string& module_of(const std::string& name) const { return modules_.at(name); }
  std::string suggest(std::string_view name) const;

  /// Each of these is null unless the name is of such a declaration, and needs no arguments.
  const Part* part(const std::string& name, Kind kind);
  const Protocol* protocol(const std::string& name);
  bool is_calibration(const std::string& name) { return instance(name, Kind::Calibration) != nullptr; }

  /// The parts of a kind in the module of `neighbour`, in its order.
  std::vector<const Part*> parts_beside(const std::string& neighbour, Kind kind);
  /// The accelerator whose name in logs fits a description best; null if none does.
  const Part* accelerator_like(std::string_view description);

  /// Nothing if the spec compiles and is legal.
  std::optional<std::string> first_fault(const std::string& spec) const;

 private:
  struct Module {
    frontend::Compilation compilation;
    std::optional<passes::Binding> binding;
  };

  Module& module(const std::string& name);
  Object* instance(const std::string& name, Kind kind);

  const FileProvider& files_;
  std::map<std::string, std::string, std::less<>> modules_;  ///< by the names that they declare
  std::map<std::string, std::vector<std::string>> names_;    ///< by module, in its order
  std::map<std::string, Module> compiled_;
};

}  // namespace xhs::tools::importer
