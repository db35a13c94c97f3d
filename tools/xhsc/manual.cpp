#include "tools/xhsc/manual.h"

#include "driver/identity.h"
#include "ir/support/codes.h"
#include "ir/support/text.h"

namespace xhs::tools {
namespace {

std::string without(std::string words, std::string_view signs) {
  std::erase_if(words, [&](char c) { return signs.find(c) != std::string_view::npos; });
  return words;
}

std::string roff(std::string_view words) {
  std::string out;
  for (const char c : words) out += c == '-' ? "\\-" : c == '`' ? "" : std::string{c};
  return out;
}

}  // namespace

std::string completions_for(const std::string& shell, const std::vector<Flag>& flags) {
  std::string lines;
  std::vector<std::string> names;
  for (const Flag& flag : flags) {
    const std::string& name = flag.names.back();
    const std::string choices = join(flag.choices, " ");
    names.push_back(name);
    if (shell == "zsh") {
      lines += text("  '*{}[{}]{}' \\\n", name, without(flag.doc, "'[]:`"),
                    flag.value.empty() ? ""
                    : choices.empty()  ? ":value:_files"
                                       : text(":value:({})", choices));
    } else if (shell == "fish") {
      lines += text("complete -c xhsc -l {} -d '{}'{}\n", name.substr(2), without(flag.doc, "'"),
                    flag.value.empty() ? ""
                    : choices.empty()  ? " -r"
                                       : text(" -x -a '{}'", choices));
    } else if (!choices.empty()) {
      lines += text("    {}) words='{}' ;;\n", name, choices);
    }
  }
  if (shell == "zsh") return text("#compdef xhsc\n_arguments \\\n{}  '*:spec:_files -g \"*.xhs\"'\n", lines);
  if (shell == "fish") return lines;
  return text(
      "_xhsc() {{\n  local words=\n  [[ $2 == -* ]] && words='{}'\n  case $3 in\n{}  esac\n"
      "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}}\ncomplete -o default -F _xhsc xhsc\n",
      join(names, " "), lines);
}

std::string manual_page(const std::vector<Flag>& flags) {
  std::string out = text(
      ".TH XHSC 1 \"\" \"xhsc {}\"\n.SH NAME\nxhsc \\- check, simulate and search designs of AI and HPC clusters\n.SH "
      "SYNOPSIS\n.B xhsc\n.I FILE.xhs\n[\\fIOPTION\\fR...]\n"
      ".SH DESCRIPTION\nA spec declares hardware, limits, workloads and goals. Without options, xhsc checks it and "
      "prints its totals.\n"
      "Results go to standard output, and diagnostics to standard error.\n.SH OPTIONS\n",
      driver::kIdentity.version);
  for (const Flag& flag : flags)
    out += text(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}.\n", roff(join(flag.names)), roff(flag.value), roff(flag.doc));
  out +=
      ".SH EXIT STATUS\n.TP\n0\nDone.\n.TP\n1\nThe spec is wrong, illegal or has no feasible design.\n.TP\n2\nA wrong "
      "call, or a file named in it cannot be used.\n.TP\n130\nA search was interrupted.\n.SH DIAGNOSTICS\n";
  for (const CodeEntry& entry : all_codes()) out += text(".TP\n.B {}\n\\&{}\n", roff(entry.name), roff(entry.rule));
  return out +
         ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nTurns colour off.\n.TP\n.B XHS_PLUGINS\nThe folder of the plugins, in "
         "place of lib/xhsc beside the program's bin.\n";
}

}  // namespace xhs::tools
