#include "ir/space/design.h"

#include <llvm/ADT/ScopeExit.h>

#include <algorithm>

#include "ir/space/operators.h"
#include "ir/support/limits.h"

namespace xhs::inline ir {
namespace {

/// The ports, or else the devices, that `expr` selects in `owner`.
Pattern select(Object& owner, const Expr& expr, const Scope* scope, bool ports) {
  Pattern pattern = places_in(owner, owner.home->evaluate(expr, scope), expr.at);
  for_each_leaf(pattern, owner, [&](const Branch& leaf, Object&, Count) {
    if (ports && !leaf.port)
      fail(Code::Type, expr.at, text("expected ports, but `{}` are parts", leaf.name),
           "add the port's name, as in `nics.net`");
    if (!ports && (leaf.port || is_container(*leaf.element))) {
      fail(Code::Type, expr.at,
           text("`ideal` goes over devices, but `{}` are {}", leaf.name, leaf.port ? "ports" : "containers"));
    }
  });
  return pattern;
}

/// Appends `more`. Where both run over the same parts, as in `nics.a, nics.b`, each part's ports stay together.
Pattern interleave(Pattern first, const Pattern& more) {
  const bool alike = std::ranges::equal(first.branches, more.branches, [](const Branch& a, const Branch& b) {
    return a.name == b.name && a.first == b.first && a.count == b.count && a.below != nullptr && b.below != nullptr;
  });
  if (!alike) {
    first.add_all(more);
    return first;
  }
  Pattern merged;
  for (std::size_t i = 0; i < first.branches.size(); ++i) {
    Branch branch = first.branches[i];
    branch.below = std::make_shared<const Pattern>(interleave(*branch.below, *more.branches[i].below));
    merged.add(std::move(branch));
  }
  return merged;
}

Fabric read_fabric(Object& owner, Definition definition) {
  const Member& member = *definition.member;
  const Scope* scope = owner.home->scope_in(owner, *definition.layer);
  const Value topology = owner.home->evaluate(*member.value, scope);
  Fabric fabric{member.name,
                &owner,
                coerce(topology, Type::object(only(Kind::Topology)), member.value->at, {member.name}).object(),
                {},
                member.at};
  for (const Expr* over : member.over) {
    fabric.endpoints = interleave(std::move(fabric.endpoints), select(owner, *over, scope, !fabric.ideal()));
  }
  return fabric;
}

}  // namespace

const Contents& Design::contents(Object& hardware) {
  if (const auto known = contents_.find(&hardware); known != contents_.end()) return known->second;
  Contents contents;
  for (const Definition definition : hardware.home->members(hardware)) {
    const Member::Sort sort = definition.member->sort;
    if (sort != Member::Sort::Part && sort != Member::Sort::Port) continue;
    const Value places = hardware.home->value_of(hardware, definition);
    (sort == Member::Sort::Part ? contents.parts : contents.ports).add_all(*places.selection()->pattern);
  }
  return contents_[&hardware] = std::move(contents);
}

const Wiring& Design::wiring(Object& container) {
  if (const auto known = wiring_.find(&container); known != wiring_.end()) return known->second;
  if (std::ranges::count(being_wired_, &container) > 0) {
    throw Failure(fault_in(container, {}, Code::Cycle,
                           text("the wiring of `{0}` depends on a total that depends on it: wiring -> total -> wiring",
                                container.name())));
  }
  being_wired_.push_back(&container);
  const auto done = llvm::make_scope_exit([&] { being_wired_.pop_back(); });
  Evaluator& evaluator = *container.home;
  Wiring wiring;
  try {
    evaluator.statements(container, Statement::Sort::Link, [&](const Statement& link, const Scope* scope) {
      wiring.links.push_back({select(container, *link.operands[0], scope, true),
                              select(container, *link.operands[1], scope, true),
                              evaluator.evaluate(*link.operands[2], scope).object(), link.at});
    });
    for (const Definition definition : evaluator.members(container)) {
      if (definition.member->sort == Member::Sort::Fabric) wiring.fabrics.push_back(read_fabric(container, definition));
    }
  } catch (Failure& failure) {
    for (Note& note : container.chain()) failure.diagnostic.notes.push_back(std::move(note));
    throw;
  }
  return wiring_[&container] = std::move(wiring);
}

std::vector<Design::Occurrence> Design::occurrences(Object& system) {
  std::vector<Occurrence> found;
  std::unordered_map<const Object*, std::size_t> position;
  std::unordered_map<const Object*, double> places;  // what the rules walk
  const std::function<void(Occurrence)> visit = [&](Occurrence here) {
    for (const Branch& branch : contents(*here.object).parts.branches) {
      if (position.contains(branch.element)) continue;
      Occurrence part{branch.element, 0, here.path + (here.path.empty() ? "" : ".") + show_step(branch), here.chain};
      part.chain.insert(part.chain.begin(), {place_of(*here.object, branch.name), text("in `{}`", show_step(branch))});
      visit(std::move(part));
    }
    double& ways = places[here.object] = 1;
    for (const Branch& branch : contents(*here.object).parts.branches) ways += places[branch.element];
    if (ways > real(limits::kPlaces)) {
      throw Failure(fault_in(*here.object, {}, Code::Limit,
                             text("a system may name its parts in at most {} ways", grouped(limits::kPlaces)),
                             "replicate with `part x[n]` rather than with further names"));
    }
    position[here.object] = found.size();
    found.push_back(std::move(here));
  };
  visit({&system, 1, "", system.chain()});
  for (auto outer = found.rbegin(); outer != found.rend(); ++outer) {
    for (const Branch& branch : contents(*outer->object).parts.branches) {
      Count& copies = found[position[branch.element]].copies;
      if (real(copies) + real(outer->copies) * real(branch.count) > real(limits::kParts)) {
        throw Failure(fault_in(*outer->object, branch.name, Code::Limit,
                               text("a system may hold at most {} of one part", grouped(limits::kParts))));
      }
      copies += outer->copies * branch.count;
    }
  }
  return found;
}

}  // namespace xhs::inline ir
