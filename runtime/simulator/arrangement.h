// The orders in which a plan may take a machine's processors. A plan takes some from the front, so the best come first,
// and neither the place of a fault nor the order of parts in a file decides which.
#pragma once

#include "runtime/cost/collective.h"
#include "runtime/simulator/machine.h"

namespace xhs::runtime {

/// What a workload values in a device; more is better.
using Merit = std::function<std::pair<double, double>(const Device&)>;

/// The devices domain by domain: sound domains before impaired ones, then by merit, by site and by size. With
/// `per_domain`, at most so many of each, the sound ones first.
Group arrange(Machine& machine, const Group& devices, const Merit& merit, Count per_domain = 0);

/// That, and the other choices that a plan might prefer: the sound devices alone, each make of domain alone, and each
/// site alone. None is the beginning of an earlier one.
std::vector<Group> arrangements(Machine& machine, const Group& devices, const Merit& merit, Count per_domain = 0);

/// Adds a choice unless it is empty, or the beginning of one that is there.
void add_choice(std::vector<Group>& choices, Group devices);

/// Of each domain, the most devices that are a multiple of `width`.
Group in_multiples(Machine& machine, const Group& devices, Count width);

/// Equal shares of every site, from over half of the largest to nearly all of it. Empty for one site.
std::vector<Group> even_shares_of_sites(Machine& machine, const Group& devices);

std::vector<Group> domains_of(Machine& machine, const Group& devices);

/// Equal for domains whose members are in the same conditions, however many they are.
Hash make_of(Machine& machine, const Group& domain);

/// 1 to 16, and then four steps to each doubling, up to `most`. A larger machine has all the rungs of a smaller one.
std::vector<Count> ladder(Count most);

}  // namespace xhs::runtime
