// The folded graph: solid arrows hold parts, dashed lines are links, and each fabric is a stack of its switch levels.
#include <llvm/ADT/STLExtras.h>

#include <set>

#include "ir/support/units.h"
#include "tools/emit/emit.h"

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
  explicit Drawing(passes::BuiltSystem system) : totals_(system.totals), all_(occurrences(system.root)) {
    for (const Occurrence& occurrence : all_) ids_.emplace(occurrence.part, text("part{}", ids_.size()));
  }

  std::string draw() {
    for (const Occurrence& occurrence : llvm::reverse(all_)) {
      const Part& part = *occurrence.part;
      add(text("{} [shape=box, style={}, {}]", ids_[&part], part.is_container() ? "solid" : "rounded",
               label({part.is_container() ? part.origin.label : part.name,
                      text("{}, {} in all", kind_name(part.kind), grouped(occurrence.copies))})));
      if (part.is_container()) inside(part);
    }
    return text("digraph system {{\n  node [fontname=Helvetica];\n  edge [fontname=Helvetica, fontsize=10];\n{}}}\n",
                body_);
  }

 private:
  void add(const std::string& statement) {
    if (drawn_.insert(statement).second) body_ += text("  {};\n", statement);
  }

  /// The devices that some ports belong to, or that are selected.
  std::map<std::string, Count> ends(const Places& places, const Part& owner) {
    std::map<std::string, Count> devices;
    for_each_leaf(places, owner, [&](const Slice& leaf, const Part& holder, Count copies) {
      devices[ids_[leaf.is_port() ? &holder : leaf.part]] += copies * leaf.count;
    });
    return devices;
  }

  void inside(const Part& container) {
    const std::string& id = ids_[&container];
    std::map<std::pair<std::string, std::string_view>, Count> held;
    for (const Slice& slice : container.parts.slices) held[{ids_[slice.part], slice.name}] += slice.count;
    for (const auto& [part, count] : held)
      add(text("{} -> {} [{}]", id, part.first, label({text("{} x {}", part.second, grouped(count))})));

    std::map<std::pair<std::string, std::string>, Count> links;
    for (const Link& link : container.links) {
      for (const auto& [near, count] : ends(link.a, container)) {
        for (const auto& [far, others] : ends(link.b, container)) links[{near, far}] += std::min(count, others);
      }
    }
    for (const auto& [pair, count] : links) {
      add(text("{} -> {} [style=dashed, dir=none, constraint=false, {}]", pair.first, pair.second,
               label({text("{} in each {}", counted(count, "link"), container.name)})));
    }
    for (const Fabric& fabric : container.fabrics) draw_fabric(fabric, id);
  }

  void draw_fabric(const Fabric& fabric, const std::string& owner) {
    const passes::BuiltFabric& built = totals_.built(fabric);
    const passes::Bill& bill = built.topology->bill();
    const auto level = [&](std::size_t tier) {
      return text("{}_{}_{}", owner, &fabric - fabric.owner->fabrics.data(), tier);
    };
    const std::size_t levels = std::max<std::size_t>(1, bill.switches.size());
    for (std::size_t tier = 0; tier < levels; ++tier) {
      std::vector<std::string> lines = {text("{}: {}", fabric.name, name_of(fabric.topology.kind))};
      if (tier < bill.switches.size())
        lines.push_back(
            text("{} x {} ({})", grouped(bill.switches[tier]), built.switch_part->name, built.purchases[tier].role));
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

  passes::Totals& totals_;
  std::vector<Occurrence> all_;
  std::map<const Part*, std::string> ids_;
  std::set<std::string> drawn_;
  std::string body_;
};

}  // namespace

std::string folded_graph(passes::BuiltSystem system) { return Drawing(system).draw(); }

}  // namespace xhs::tools
