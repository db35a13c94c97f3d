// A spec as an import writes it: imports, marked params, declarations and the system.
#pragma once

#include "tools/emit/slices.h"
#include "tools/importer/library.h"

namespace xhs::tools::importer {

class Draft {
 public:
  /// `origin` is the first line's account of the file.
  Draft(Library& library, std::string origin);

  /// Imports a name of the library, and gives it back.
  std::string use(const std::string& name);
  /// A new name for a declaration.
  std::string name(const std::string& wanted);
  /// Whether a member of this name would hide something, or is a word of the language.
  bool hides(const std::string& name, Kind owner) const;

  /// Each of these adds a param and gives its name. `what` is a noun, which follows "the file does not give".
  std::string assume(const std::string& wanted, const std::string& value, const std::string& what);
  std::string given(const std::string& wanted, const std::string& value);

  void declare(const std::string& declaration) { declarations_ += declaration + '\n'; }
  /// Where the spec differs from the file. It is a comment there, and a warning.
  void add_caveat(const std::string& caveat);
  void set_system(std::string system) { system_ = std::move(system); }

  const std::vector<std::string>& assumed() const { return assumed_; }
  const std::vector<std::string>& caveats() const { return caveats_; }
  std::string write() const;

 private:
  Library* library_;
  std::string origin_;
  UniqueNames names_;
  std::map<std::string, std::set<std::string>> imports_;  ///< by module
  std::string params_;
  std::string declarations_;
  std::string system_;
  std::vector<std::string> assumed_;
  std::vector<std::string> caveats_;
};

/// What the steps of a path are called in a spec, and how long their lists are.
struct ListName {
  std::string name;
  Count size = 0;
};
using Lists = std::function<std::vector<ListName>(const ComponentPath&)>;

/// `racks.servers.nics[0..<4].net`, or several such, for the `over` of a fabric.
std::string selection_of(std::span<const ComponentPath> places, const Lists& lists);
/// `link` statements that join ports pairwise, in slices and loops as far as they repeat. `ending` follows each.
std::string links_between(std::span<const ComponentPath> near, std::span<const ComponentPath> far, const Lists& lists,
                          std::string_view ending = "");

}  // namespace xhs::tools::importer
