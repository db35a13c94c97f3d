// The folded graph: solid arrows hold parts, dashed lines are links, and each fabric is a stack of its switch levels.
#include <llvm/ADT/STLExtras.h>

#include <set>

#include "ir/support/units.h"
#include "tools/xhsc/emit/emit.h"

namespace xhs::tools {
namespace {

std::string label(const std::vector<std::string>& lines) {
  std::string out;
  for (const char c : join(lines, "\n"))
    out += c == '\n' ? "\\n" : c == '&' ? "&amp;" : c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return text("label=\"{}\"", out);
}

class Drawing {
 public:
  explicit Drawing(passes::Binding& binding)
      : binding_(binding), all_(binding.design().occurrences(*binding.system())) {
    for (const Design::Occurrence& occurrence : all_) ids_.emplace(occurrence.object, text("part{}", ids_.size()));
  }

  std::string draw() {
    for (const Design::Occurrence& occurrence : llvm::reverse(all_)) {
      Object& part = *occurrence.object;
      add(text("{} [shape=box, style={}, {}]", ids_[&part], is_container(part) ? "solid" : "rounded",
               label({is_container(part) ? part.label() : part.name(),
                      text("{}, {} in all", kind_name(part.kind()), grouped(occurrence.copies))})));
      if (is_container(part)) inside(part);
    }
    return text("digraph system {{\n  node [fontname=Helvetica];\n  edge [fontname=Helvetica, fontsize=10];\n{}}}\n",
                body_);
  }

 private:
  void add(const std::string& statement) {
    if (drawn_.insert(statement).second) body_ += text("  {};\n", statement);
  }

  /// The devices that a pattern's ports belong to, or that it selects.
  std::map<std::string, Count> ends(const Pattern& pattern, Object& owner) {
    std::map<std::string, Count> devices;
    for_each_leaf(pattern, owner, [&](const Branch& leaf, Object& holder, Count copies) {
      devices[ids_[leaf.port ? &holder : leaf.element]] += copies * leaf.count;
    });
    return devices;
  }

  void inside(Object& container) {
    const std::string& id = ids_[&container];
    std::map<std::pair<std::string, std::string_view>, Count> held;
    for (const Branch& branch : binding_.design().contents(container).parts.branches)
      held[{ids_[branch.element], branch.name}] += branch.count;
    for (const auto& [part, count] : held)
      add(text("{} -> {} [{}]", id, part.first, label({text("{} x {}", part.second, grouped(count))})));

    std::map<std::pair<std::string, std::string>, Count> links;
    for (const Link& link : binding_.design().wiring(container).links) {
      for (const auto& [near, count] : ends(link.a, container)) {
        for (const auto& [far, others] : ends(link.b, container)) links[{near, far}] += std::min(count, others);
      }
    }
    for (const auto& [pair, count] : links) {
      add(text("{} -> {} [style=dashed, dir=none, constraint=false, {}]", pair.first, pair.second,
               label({text("{} in each {}", counted(count, "link"), container.name())})));
    }
    for (const Fabric& fabric : binding_.design().wiring(container).fabrics) draw_fabric(fabric, id);
  }

  void draw_fabric(const Fabric& fabric, const std::string& owner) {
    const passes::BuiltFabric& built = binding_.totals().built(fabric);
    const passes::Bill& bill = built.topology->bill();
    const auto level = [&](std::size_t tier) {
      return text("{}_{}_{}", owner, &fabric - binding_.design().wiring(*fabric.owner).fabrics.data(), tier);
    };
    const std::size_t levels = std::max<std::size_t>(1, bill.switches.size());
    for (std::size_t tier = 0; tier < levels; ++tier) {
      std::vector<std::string> lines = {text("{}: {}", fabric.name, fabric.topology->schema->name)};
      if (tier < bill.switches.size())
        lines.push_back(
            text("{} x {} ({})", grouped(bill.switches[tier]), built.switch_part->name(), built.purchases[tier].role));
      if (tier + 1 == levels) lines.push_back(text("bisection {}", show(bill.bisection)));
      add(text("{} [shape=ellipse, color=blue, {}]", level(tier), label(lines)));
      if (tier > 0)
        add(text("{} -> {} [color=blue, dir=none, {}]", level(tier), level(tier - 1),
                 label({counted(built.cables[tier], "cable")})));
    }
    add(text("{} -> {} [style=dotted]", owner, level(levels - 1)));
    for (const auto& [device, count] : ends(fabric.endpoints, *fabric.owner)) {
      add(text("{} -> {} [color=blue, dir=none, {}]", level(0), device,
               label({counted(count, built.ideal() ? "device" : "port")})));
    }
  }

  passes::Binding& binding_;
  std::vector<Design::Occurrence> all_;
  std::map<const Object*, std::string> ids_;
  std::set<std::string> drawn_;
  std::string body_;
};

}  // namespace

std::string folded_graph(passes::Binding& binding) { return Drawing(binding).draw(); }

}  // namespace xhs::tools
