#include "tools/launch/script.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <set>

#include "passes/layers/stack.h"

namespace xhs::tools::launch {

std::string shell_word(std::string_view content) {
  const auto is_plain = [](char c) { return llvm::isAlnum(c) || llvm::StringRef("_-.,:/=+").contains(c); };
  if (!content.empty() && std::ranges::all_of(content, is_plain)) return std::string(content);
  std::string quoted = "'";
  for (const char c : content) quoted += c == '\'' ? "'\\''" : std::string{c};
  return quoted + '\'';
}

std::string comments(const std::vector<std::string>& lines) {
  std::string out;
  for (std::string line : lines) {
    // YAML 1.1 also ends a line at NEL, LS and PS.
    for (const std::string_view line_end : {"\u0085", "\u2028", "\u2029"}) {
      for (std::size_t at = 0; (at = line.find(line_end, at)) != std::string::npos;)
        line.replace(at, line_end.size(), " ");
    }
    std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
    out += text("# {}\n", line);
  }
  return out;
}

std::string asked(std::string_view variable, std::string_view what) { return text("\"${{{}:?{}}}\"", variable, what); }

void CommandLine::set(std::string_view variable, std::string_view value) {
  exports_.push_back(text("export {}={}", variable, shell_word(value)));
}

void CommandLine::add_list(std::string_view flag, const std::vector<std::string>& values) {
  std::string& line = lines_.emplace_back(flag);
  for (const std::string& value : values) line += ' ' + shell_word(value);
}

void CommandLine::ask(std::string_view flag, std::string_view variable, std::string_view what) {
  lines_.push_back(text("{} {}", flag, asked(variable, what)));
}

std::string CommandLine::print(std::string_view indent, const std::vector<std::string>& last) const {
  std::string out;
  for (const std::string& line : exports_) out += text("{}{}\n", indent, line);
  std::vector<std::string> lines = lines_;
  lines.emplace_back("\"$@\"");
  lines.insert(lines.end(), last.begin(), last.end());
  return text("{}{}exec {}\n", out, indent, join(lines, text(" \\\n{}  ", indent)));
}

Fix pin(std::string member) {
  Fix fix(std::move(member));
  fix.is_pin = true;
  return fix;
}

void Refusals::add_if(bool refused, std::string cause, const Fix& fix) {
  if (!refused || llvm::is_contained(causes_, cause)) return;
  causes_.push_back(std::move(cause));
  std::vector<std::string>& fixes = fix.is_pin ? pins_ : advice_;
  if (!llvm::is_contained(fixes, fix.words)) fixes.push_back(fix.words);
}

void Refusals::raise() const {
  if (causes_.empty()) return;
  std::vector<std::string> help = advice_;
  if (!pins_.empty()) help.insert(help.begin(), text("pin `plan {{ {} }}`", join(pins_, "; ")));
  throw Failure(fault_in(workload_, Code::Unsupported,
                         text("{} cannot run the plan of `{}`: it {}", tool_, workload_.name, join(causes_, "; it ")),
                         join(help, "; ")));
}

std::vector<Count> layers_of_chunks(const ops::Program& program) {
  // The blocks of the model's layers come before the one that hands a chunk's result over.
  const auto end = std::ranges::find(program.blocks, "hand_over", &ops::Block::name) - program.blocks.begin();
  std::vector<Count> layers;
  for (const ops::Program::Chunk& chunk : program.chunks) {
    Count& own = layers.emplace_back();
    for (const ops::Program::Run& run : chunk.runs)
      own += run.block >= passes::Stack::kFirstLayer && run.block < end ? run.count : 0;
    if (chunk.runs.back().block == passes::Stack::kHead) break;  // a training step goes on with the optimizer's chunks
  }
  return layers.size() > 1 ? layers : std::vector<Count>();
}

Hosts hosts_of(passes::BuiltSystem system, std::string_view device) {
  std::set<Count> sizes;
  std::set<Bytes> memories;
  for (const Occurrence& node : occurrences(system.root)) {
    if (node.part->kind != Kind::Node) continue;
    Count devices = 0;
    Bytes memory;
    for (const Occurrence& inner : occurrences(*node.part)) {
      const Part& part = *inner.part;
      if (part.kind == Kind::Accelerator && (device.empty() || part.name == device)) devices += inner.copies;
      if (part.kind == Kind::Cpu && part.memory != nullptr) memory += part.memory->capacity * real(inner.copies);
    }
    if (devices == 0) continue;
    sizes.insert(devices);
    memories.insert(memory / real(devices));
  }
  if (sizes.empty()) return {.devices_each = 1};
  return {sizes.size() == 1 ? *sizes.begin() : 0, *memories.begin()};
}

std::string priced_with(const std::optional<Software>& software) {
  return software ? text("with the profile `{}`", software->name) : "with the generic profile";
}

}  // namespace xhs::tools::launch
