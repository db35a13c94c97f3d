#include "tools/importer/recipes.h"

#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <numeric>

#include "ir/space/schema.h"
#include "ir/support/hash.h"
#include "passes/hardware/totals.h"

namespace xhs::tools::importer {
namespace {

using Settings = TopologySettings;

constexpr Count kLargestFigure = 1 << 20;
constexpr std::pair<std::string_view, std::optional<Count> Settings::*> kCounts[] = {
    {"count", &Settings::count},  {"rails", &Settings::rails},         {"leaf_ports", &Settings::leaf_ports},
    {"group", &Settings::group},  {"endpoints", &Settings::endpoints}, {"global_links", &Settings::global_links},
    {"spines", &Settings::spines}};
constexpr std::pair<std::string_view, bool Settings::*> kFlags[] = {
    {"uniform", &Settings::uniform},
    {"wrap", &Settings::wrap},
    {"contention", &Settings::contention},
    {"in_network_reduce", &Settings::in_network_reduce}};

bool takes(TopologyKind kind, std::string_view field) { return find_schema(name_of(kind))->find(field) != nullptr; }
bool adapts(TopologyKind kind) { return kind == TopologyKind::Dragonfly || kind == TopologyKind::HyperX; }

/// Colour refinement (Weisfeiler and Leman, 1968) from endpoints that keep their numbers.
Hash signature_of(const Network& network) {
  constexpr int kRounds = 8;
  std::vector<Hash> colours(network.endpoints() + network.switches);
  std::iota(colours.begin(), colours.begin() + network.endpoints(), 1);
  for (int round = 0; round < kRounds; ++round) {
    std::vector<Hash> around(colours.size());
    for (const Network::Edge& edge : network.edges) {
      around[edge.a] += mix(round, colours[edge.b]) * edge.lanes;
      around[edge.b] += mix(round, colours[edge.a]) * edge.lanes;
    }
    for (std::size_t i = 0; i < colours.size(); ++i) colours[i] = mix(colours[i], around[i]);
  }
  return std::accumulate(colours.begin(), colours.end(), Hash{0});
}

passes::Endpoints summarise(const Network& network, std::span<const Count> ports) {
  passes::Endpoints ends{.devices = network.endpoints(), .fewest_ports = std::ranges::min(ports), .slowest{1}};
  std::map<Count, Count> by_node;
  for (Count i = 0; i < network.endpoints(); ++i) by_node[network.nodes[i]] += ports[i];
  for (const auto& [node, count] : by_node) {
    ++ends.nodes_by_ports[count];
    ends.ports += count;
  }
  ends.bandwidth = ends.slowest * real(ends.ports);
  return ends;
}

std::vector<passes::Attachment> attachments_of(const Network& network, std::span<const Count> ports, bool by_port) {
  std::vector<passes::Attachment> attachments;
  std::map<Count, Count> positions;
  for (int device = 0; device < network.endpoints(); ++device) {
    Count& position = positions[network.nodes[device]];
    for (Count i = 0; i < (by_port ? ports[device] : 1); ++i)
      attachments.push_back({device, by_port ? 1 : ports[device], position + i});
    position += ports[device];
  }
  return attachments;
}

std::vector<Recipe> trees_like(const Network& network, Count declared_radix) {
  const std::vector<Count> degrees = network.degrees();
  const Count first_switch = network.endpoints();
  std::vector<Count> down(network.switches);
  llvm::IntEqClasses planes(network.switches);
  for (const Network::Edge& edge : network.edges) {
    if (edge.b < first_switch) return {};
    if (edge.a < first_switch) down[edge.b - first_switch] += edge.lanes;
    if (edge.a >= first_switch) planes.join(edge.a - first_switch, edge.b - first_switch);
  }
  planes.compress();
  const auto fullest = std::ranges::max_element(down);
  const Count up = degrees[first_switch + (fullest - down.begin())] - *fullest;
  const Count used_radix = *std::max_element(degrees.begin() + first_switch, degrees.end());
  const Count node_ports = summarise(network, std::span(degrees).first(first_switch)).nodes_by_ports.rbegin()->first;

  std::vector<Recipe> recipes;
  for (const Count radix : {std::max(declared_radix, used_radix), used_radix}) {
    Recipe recipe{.radix = radix};
    recipe.settings.kind = TopologyKind::Switched;
    recipe.settings.count = network.switches;
    recipes.push_back(recipe);
    recipe.settings.kind = TopologyKind::FatTree;
    recipe.settings.count.reset();
    recipe.settings.planes = planes.getNumClasses();
    if (up > *fullest) continue;
    if (up > 0) {
      recipe.settings.leaf_ports = *fullest;
      recipe.settings.oversubscription = ratio(*fullest, up);
    }
    for (const Count rails : {Count{1}, ceil_div(node_ports, recipe.settings.planes)}) {
      if (rails > 1) recipe.settings.rails = rails;
      for (const bool uniform : {false, true}) {
        recipe.settings.uniform = uniform;
        recipes.push_back(recipe);
      }
    }
  }
  return recipes;
}

}  // namespace

std::vector<Count> Network::degrees() const {
  std::vector<Count> lanes(endpoints() + switches);
  for (const Edge& edge : edges) {
    lanes[edge.a] += edge.lanes;
    lanes[edge.b] += edge.lanes;
  }
  return lanes;
}

bool Recipe::builds(const Network& network) const {
  const std::vector<Count> degrees = network.degrees();
  const Count lanes = std::accumulate(degrees.begin(), degrees.end(), Count{0}) / 2;
  std::vector<Count> own(degrees.begin(), degrees.begin() + network.endpoints());
  if (own.empty() || takes(settings.kind, "switch") != (network.switches > 0 && radix > 0)) return false;
  if (settings.kind == TopologyKind::Ideal)
    return network.switches == 1 && degrees.back() == lanes && std::ranges::count(own, 1) == count_of(own);
  if (network.switches == 0) own.assign(own.size(), ports);
  double places = 1;
  for (const Count side : settings.shape) places *= real(side);
  if (places > real(count_of(degrees)) || own[0] < 1 || ports * count_of(own) > 4 * lanes + kLargestFigure)
    return false;

  Part rack;
  rack.kind = Kind::Rack;
  Fabric fabric{.owner = &rack, .topology = settings};
  fabric.topology.switch_part = &rack;  // which only lends its name to refusals
  passes::Totals totals;
  const passes::Site site{fabric, summarise(network, own), passes::Floor(rack, {}, totals), radix, breakout, {1}};
  std::unique_ptr<passes::Topology> topology;
  if (Diagnostics refusals; !attempt(refusals, [&] { topology = passes::make_topology(site); })) return false;
  const passes::Bill& bill = topology->bill();
  Count links = 0;
  for (const passes::CableGroup& group : bill.cables) links += group.lengths.links();
  if (links != lanes || std::accumulate(bill.switches.begin(), bill.switches.end(), Count{0}) != network.switches)
    return false;

  const std::vector<passes::Attachment> attachments = attachments_of(network, own, topology->attaches_ports());
  const auto vertex = [&](Count built) {
    return built < count_of(attachments) ? attachments[built].device
                                         : built - count_of(attachments) + network.endpoints();
  };
  Network built{network.nodes, network.switches};
  for (const auto& [a, b] : topology->expand(attachments).links) built.edges.push_back({vertex(a), vertex(b)});
  return signature_of(built) == signature_of(network);
}

std::string Recipe::write(const std::vector<std::string>& more) const {
  const Settings usual;
  std::vector<std::string> arguments = more;
  const auto add_if = [&](bool unusual, std::string_view field, const auto& value) {
    if (unusual) arguments.push_back(text("{} = {}", field, value));
  };
  std::vector<std::string> sides;
  sides.reserve(settings.shape.size());
  for (const Count side : settings.shape) sides.push_back(text("{}", side));
  add_if(!sides.empty(), "shape", text("[{}]", join(sides)));
  add_if(settings.oversubscription != 1, "oversubscription", settings.oversubscription);
  add_if(settings.planes != 1, "planes", settings.planes);
  for (const auto& [field, member] : kCounts)
    add_if((settings.*member).has_value(), field, (settings.*member).value_or(0));
  for (const auto& [field, member] : kFlags) add_if(settings.*member != usual.*member, field, settings.*member);
  add_if(settings.routing == Routing::Ecmp || settings.routing == Routing::Minimal, "routing",
         name_of(settings.routing));
  return text("{}({})", name_of(settings.kind), join(arguments));
}

std::optional<Recipe> annotated_recipe(const frontend::Annotations& fabric) {
  if (!llvm::is_contained(kTopologyNames, fabric.word("topology"))) return std::nullopt;
  Recipe recipe;
  Settings& settings = recipe.settings;
  settings.kind = named<TopologyKind>(fabric.word("topology"));
  const auto argument = [&](std::string_view field) {
    return takes(settings.kind, field) ? fabric.find(field) : nullptr;
  };
  for (const auto& [field, member] : kCounts) {
    if (const auto* count = argument(field)) settings.*member = count->whole(1, kLargestFigure);
  }
  for (const auto& [field, member] : kFlags) {
    if (const auto* flag = argument(field)) settings.*member = flag->word() == "true";
  }
  if (const auto* planes = argument("planes")) settings.planes = planes->whole(1, kLargestFigure);
  if (const auto* ratio = argument("oversubscription")) settings.oversubscription = std::max(1.0, ratio->number());
  const Routing unusual = adapts(settings.kind) ? Routing::Minimal : Routing::Ecmp;
  if (const auto* routing = argument("routing"); routing != nullptr && routing->word() == name_of(unusual))
    settings.routing = unusual;
  if (const auto* shape = argument("shape")) {
    for (const llvm::StringRef side : llvm::split(shape->word(), 'x'))
      settings.shape.push_back(frontend::YamlNode{shape->sort, shape->at, side.str()}.whole(1, kLargestFigure));
  }
  for (const auto& [field, figure] :
       {std::pair("radix", &recipe.radix), {"breakout", &recipe.breakout}, {"ports", &recipe.ports}}) {
    if (const auto* count = fabric.find(field)) *figure = count->whole(1, kLargestFigure);
  }
  return recipe;
}

std::optional<Recipe> recognise(const Network& network, Count declared_radix) {
  if (network.nodes.empty()) return std::nullopt;
  std::vector<Recipe> candidates;
  if (network.switches > 0) {
    candidates = trees_like(network, declared_radix);
  } else {
    for (const TopologyKind kind : {TopologyKind::FullMesh, TopologyKind::Ring, TopologyKind::Torus})
      candidates.emplace_back(Recipe{.ports = std::ranges::max(network.degrees())}).settings.kind = kind;
  }
  const auto found = std::ranges::find_if(candidates, [&](const Recipe& recipe) { return recipe.builds(network); });
  return found == candidates.end() ? std::nullopt : std::optional(*found);
}

}  // namespace xhs::tools::importer
