// reticle, interposer and shoreline: whether an accelerator can be built from its dies and stacks.
#include "ir/support/units.h"
#include "passes/rules/rules.h"

namespace xhs::passes {
namespace {

std::string in_millimetres(Length length) { return text("{:.1f} mm", length.value * 1000); }

class PackageRules {
 public:
  PackageRules(const Inspection& inspection, const Occurrence& where)
      : inspection_(inspection), where_(where), part_(*where.part) {}

  /// Each field is used or refused.
  bool is_assembled() const {
    const bool built = !part_.dies.empty();
    const auto refuse = [&](Subject field, Code code, std::string_view why, std::string help) {
      if (field.written())
        inspection_.report(
            where_, fault_in(field, code, text("`{}` has `{}`, {}", part_.name, field.name(), why), std::move(help)));
    };
    if (built) {
      for (const Subject field : {Subject(part_, part_.flops), {part_, part_.memory}, {part_, part_.cores}})
        refuse(field, Code::Duplicate, "which also follows from its `dies`",
               "change its `dies` or `stacks`, and start from an accelerator that does not set this");
    } else {
      for (const Subject field : {Subject(part_, part_.stacks),
                                  {part_, part_.packaging},
                                  {part_, part_.die_bandwidth},
                                  {part_, part_.markup}})
        refuse(field, Code::MissingField, "but no `dies`", "add `dies = [...]`");
    }
    return built && part_.packaging && !part_.stacks.empty();
  }

  void check_areas() const {
    Area stacked;
    Area beneath;
    for (const Die& die : part_.dies) (die.stacked ? stacked : beneath) += die.area;
    const Die& largest =
        *std::ranges::max_element(part_.dies, {}, [](const Die& die) { return die.area / die.process.reticle; });
    hold({part_, part_.dies}, Code::Reticle, largest.area / largest.process.reticle,
         text("the die `{}` is {}, over the reticle of `{}`, {}", largest.name, show(largest.area),
              largest.process.name, show(largest.process.reticle)),
         "divide it into several dies");
    const Area covered = interposer_area(part_);
    hold({part_, part_.packaging}, Code::Interposer, covered / part_.packaging->max_area,
         text("`{}` covers {} ({} of dies + {} of stacks), over the `max_area` of `{}`, {}", part_.name, show(covered),
              show(beneath), show(covered - beneath), part_.packaging->name, show(part_.packaging->max_area)),
         "use fewer dies or stacks, or a larger packaging");
    hold({part_, part_.dies}, Code::Interposer, stacked / beneath,
         text("`{}` has {} of stacked dies on {}", part_.name, show(stacked), show(beneath)), "add dies beneath them");
  }

  void check_edges() const {
    const Floorplan plan = floorplan_of(part_);
    Length of_stacks;
    for (const Part* stack : part_.stacks) of_stacks += Length{std::sqrt(stack->area.value)};
    Length of_ports;
    for (const Slice& ports : part_.ports.slices)
      of_ports += real(ports.count) * ports.protocol->bandwidth / part_.packaging->port_density;
    hold({part_, part_.stacks}, Code::Shoreline, (of_stacks + of_ports) / plan.shoreline(),
         text("`{}` needs {} of edge for its stacks and {} for its ports, but {} x {} dies have {}", part_.name,
              in_millimetres(of_stacks), in_millimetres(of_ports), plan.rows, plan.columns,
              in_millimetres(plan.shoreline())),
         "use fewer stacks or ports, or more dies");
    const Bandwidth most = part_.packaging->link_density * plan.side;
    hold({part_, part_.die_bandwidth}, Code::Shoreline, plan.columns > 1 ? link_bandwidth(part_) / most : 0,
         text("`die_bandwidth` is {}, but an edge of {} holds {} in `{}`", show(link_bandwidth(part_)),
              in_millimetres(plan.side), show(most), part_.packaging->name),
         "lower it, or use a denser packaging");
  }

 private:
  /// `fullness` is what is needed over what there is.
  void hold(Subject field, Code code, double fullness, std::string message, std::string help) const {
    if (at_most(fullness, 1)) return;
    Diagnostic fault = fault_in(field, code, std::move(message), std::move(help));
    fault.excess = fullness - 1;
    inspection_.report(where_, std::move(fault));
  }

  const Inspection& inspection_;
  const Occurrence& where_;
  const Part& part_;
};

}  // namespace

void check_packages(const Inspection& inspection) {
  for (const Occurrence& where : inspection.occurrences) {
    const PackageRules rules(inspection, where);
    if (where.part->kind != Kind::Accelerator || !rules.is_assembled()) continue;
    rules.check_areas();
    rules.check_edges();
  }
}

}  // namespace xhs::passes
