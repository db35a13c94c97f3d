// What all launchers share: shell text in which a spec's names stay text, and the list of what a tool cannot run.
#pragma once

#include "tools/launch/launch.h"

namespace xhs::tools::launch {

/// One word of a shell line, quoted if need be.
std::string shell_word(std::string_view content);
/// Lines that start with `#`, for a shell or YAML. No character of theirs can end one early.
std::string comments(const std::vector<std::string>& lines);

/// A program with its environment and its flags.
class CommandLine {
 public:
  /// `program` is shell text.
  explicit CommandLine(std::string program) : lines_{std::move(program)} {}

  void set(std::string_view variable, std::string_view value);
  void add(std::string_view flag) { lines_.emplace_back(flag); }
  void add(std::string_view flag, std::string_view value) { add_list(flag, {std::string(value)}); }
  void add(std::string_view flag, Count value) { add(flag, text("{}", value)); }
  void add_list(std::string_view flag, const std::vector<std::string>& values);
  /// For what a spec does not say: the value is a variable of the environment, without which the script stops.
  void ask(std::string_view flag, std::string_view variable, std::string_view what);

  /// The script's own arguments follow the flags, and the lines of `last` follow them.
  std::string print(std::string_view indent = "", const std::vector<std::string>& last = {}) const;

 private:
  std::vector<std::string> exports_;
  std::vector<std::string> lines_;
};

/// `"${VARIABLE:?what}"`
std::string asked(std::string_view variable, std::string_view what);

/// What would make a plan run.
struct Fix {
  Fix(const char* advice) : words(advice) {}
  Fix(std::string advice) : words(std::move(advice)) {}

  std::string words;
  bool is_pin = false;  ///< the words are a member of a `plan`
};
Fix pin(std::string member);

class Refusals {
 public:
  Refusals(std::string tool, const Workload& workload) : tool_(std::move(tool)), workload_(workload) {}

  /// `cause` follows "it", as in "has no ZeRO stage 1".
  void add_if(bool refused, std::string cause, const Fix& fix);
  /// Throws `unsupported` if there is any.
  void raise() const;

 private:
  std::string tool_;
  const Workload& workload_;
  std::vector<std::string> causes_;
  std::vector<std::string> pins_;
  std::vector<std::string> advice_;
};

/// The layers of each chunk of a pipeline, in the order of a forward pass; none without a pipeline.
std::vector<Count> layers_of_chunks(const ops::Program& program);

/// What the nodes that hold accelerators have in common.
struct Hosts {
  Count devices_each = 0;  ///< 0 if they differ
  Bytes memory_per_device;
};
/// With a `device`, only nodes that hold the accelerator of that name.
Hosts hosts_of(passes::BuiltSystem system, std::string_view device = {});

/// Says which profile priced the plan, since it need not be that of the tool.
std::string priced_with(const std::optional<Software>& software);

}  // namespace xhs::tools::launch
