// Folded Clos networks (Al-Fares et al., 2008) of any depth, with rails and planes. `rail_only` (Wang et al., 2024) is
// one plane for each rail. Only the leaves are oversubscribed.
#include <algorithm>
#include <numeric>
#include <utility>

#include "ir/support/divisors.h"
#include "ir/support/hash.h"
#include "passes/hardware/topologies/shapes.h"

namespace xhs::passes {
namespace {

/// Groups of switches with the same endpoints beneath them. A leaf is a group of one, and so is the whole top level.
struct Level {
  Count groups = 0;
  Count children = 0;       ///< groups of the level below in a full group
  Count switches = 1;       ///< in a full group
  Count last_switches = 1;  ///< the last group may be smaller
  Count uplinks = 0;
  Count last_uplinks = 0;

  Count switches_in(Count group) const { return group + 1 < groups ? switches : last_switches; }
  Count uplinks_of(Count group) const { return group + 1 < groups ? uplinks : last_uplinks; }
  Count all_switches() const { return (groups - 1) * switches + last_switches; }
  Count all_uplinks() const { return (groups - 1) * uplinks + last_uplinks; }
};

struct Plane {
  std::vector<Count> rail_ports;
  Count leaf_size = 0;  ///< endpoint ports on a full leaf
  std::vector<Level> levels;
};

class FatTree final : public Topology {
 public:
  explicit FatTree(const Site& site) : site_(site) {
    constexpr Count kMostRails = 65'536;
    const TopologySettings& settings = site.settings();
    const Count widest_node = site.ends.nodes_by_ports.rbegin()->first;
    const bool rail_only = settings.kind == TopologyKind::RailOnly;
    const Count planes = std::min(widest_node, rail_only ? settings.rails.value_or(widest_node) : settings.planes);
    rails_ = rail_only ? 1 : std::min(ceil_div(widest_node, planes), settings.rails.value_or(1));
    if (planes * rails_ > kMostRails)
      site.refuse(Code::Limit, text("it may have at most {} rails and planes", grouped(kMostRails)));
    oversubscription_ = settings.oversubscription;
    uniform_ = settings.uniform;
    hashed_ = settings.routing == Routing::Ecmp;
    const auto most_down =
        static_cast<Count>(tolerant_floor(real(site.radix) * oversubscription_ / (oversubscription_ + 1)));
    down_ = settings.leaf_ports.value_or(most_down);
    if (down_ > most_down) {
      site.refuse(Code::SwitchRadix,
                  text("a leaf needs {} ports down and {} up, but `{}` has {}", down_, uplinks_for(down_),
                       site.switch_name(), site.radix),
                  text("use `leaf_ports = {}`", most_down));
    }

    planes_.assign(planes, {std::vector<Count>(rails_)});
    for (const auto& [ports, nodes] : site.ends.nodes_by_ports) {
      for (Count lane = 0; lane < planes * rails_; ++lane)
        planes_[lane % planes].rail_ports[lane / planes] +=
            nodes * ceil_div(std::max<Count>(0, ports - lane), planes * rails_);
    }
    for (Plane& plane : planes_) size(plane);
    bill_.cables.push_back(endpoint_cables(site, block_span(planes_[0])));
    Bandwidth through_leaves;
    for (const Plane& plane : planes_) {
      count_parts(plane);
      const Count ports = std::accumulate(plane.rail_ports.begin(), plane.rail_ports.end(), Count{0});
      const Bandwidth own = site.ends.bandwidth * ratio(ports, site.ends.ports) / 2;
      through_leaves +=
          plane.levels.size() == 1 ? own : std::min(own, site.trunk * real(plane.levels[0].all_uplinks()) / 2);
    }
    bill_.diameter = site.ends.ports > 1 ? 2 * count_of(bill_.switches) : 0;
    bill_.bisection = std::min(site.half_of_endpoints(), through_leaves);
  }

  bool attaches_ports() const override { return true; }
  Count planes() const override { return count_of(planes_); }
  std::unique_ptr<Routes> routes(std::span<const Attachment> attachments) const override {
    return std::make_unique<TreeRoutes>(*this, attachments);
  }

  Expansion expand(std::span<const Attachment> attachments) const override {
    Expansion graph{count_of(attachments)};
    std::vector<Count> first_leaf;
    for (const Plane& plane : planes_) {
      first_leaf.push_back(graph.vertices);
      for (std::size_t l = 0; l < plane.levels.size(); ++l) {
        const Level& level = plane.levels[l];
        const Count first = std::exchange(graph.vertices, graph.vertices + level.all_switches());
        for (Count group = 0; l + 1 < plane.levels.size() && group < level.groups; ++group) {
          const Level& above = plane.levels[l + 1];
          const Count parent = group / above.children;
          for (Count link = 0; link < level.uplinks_of(group); ++link) {
            graph.join(first + group * level.switches + link * level.switches_in(group) / level.uplinks_of(group),
                       graph.vertices + parent * above.switches +
                           (group % above.children * level.uplinks + link) % above.switches_in(parent));
          }
        }
      }
    }
    const std::vector<int> leaves = leaves_of(attachments);
    for (Count i = 0; i < count_of(attachments); ++i)
      graph.join(i, first_leaf[attachments[i].position % planes()] + leaves[i]);
    return graph;
  }

 private:
  class TreeRoutes final : public EdgeRoutes {
   public:
    TreeRoutes(const FatTree& tree, std::span<const Attachment> attachments)
        : EdgeRoutes(attachments, through_one_switch(tree.site_, tree.bill_)),
          tree_(tree),
          leaves_(tree.leaves_of(attachments)) {
      for (const Attachment& attachment : attachments)
        planes_.push_back(static_cast<int>(attachment.position % tree.planes()));
      for (const Plane& plane : tree.planes_) {
        std::vector<Count>& firsts = first_links_.emplace_back();
        for (const Level& level : std::span(plane.levels).first(plane.levels.size() - 1)) {
          firsts.push_back(count_of(capacities));
          for (Count group = 0; group < level.groups; ++group) {
            add_links(tree.hashed_ ? 2 * level.uplinks : 2,
                      tree.site_.trunk * (tree.hashed_ ? 1 : real(level.uplinks_of(group))));
          }
        }
      }
      for (const CableGroup& group : std::span(tree.bill_.cables).subspan(1))
        hops_.push_back(2 * tree.site_.hop(group.lengths));
      // Above the leaves a tree never narrows. So if no leaf can be offered more than its uplinks carry, no uplink ever
      // binds, and routes leave them out: that keeps flows apart, for the solver and for folding.
      std::map<std::pair<int, int>, Bandwidth> offered;
      for (std::size_t i = 0; i < attachments.size(); ++i)
        offered[{planes_[i], leaves_[i]}] += attachments[i].bandwidth;
      blocking_ = tree.hashed_ || std::ranges::any_of(offered, [&](const auto& leaf) {
                    return !at_most(leaf.second.value,
                                    tree.site_.trunk.value * real(tree.planes_[leaf.first.first].levels[0].uplinks));
                  });
    }

   private:
    Time across(int from, int to, double share, const RouteSink& sink) const override {
      const std::vector<Level>& levels = tree_.planes_[planes_[from]].levels;
      Time latency;
      int up = leaves_[from];
      int down = leaves_[to];
      for (std::size_t l = 0; up != down; ++l) {
        const auto link = [&](Count group, Count direction) {
          if (!tree_.hashed_) return 2 * group + direction;
          const Hash hash = mix(mix(mix(from, to), l), direction);
          return 2 * (group * levels[l].uplinks + static_cast<Count>(hash % levels[l].uplinks_of(group))) + direction;
        };
        if (blocking_) {
          sink.add(first_links_[planes_[from]][l] + link(up, 0), share);
          sink.add(first_links_[planes_[from]][l] + link(down, 1), share);
        }
        latency += hops_[l];
        up /= static_cast<int>(levels[l + 1].children);
        down /= static_cast<int>(levels[l + 1].children);
      }
      return latency;
    }

    const FatTree& tree_;
    std::vector<int> leaves_;
    std::vector<int> planes_;
    std::vector<std::vector<Count>> first_links_;  ///< by plane and level
    std::vector<Time> hops_;
    bool blocking_ = true;
  };

  Count uplinks_for(Count down) const { return static_cast<Count>(tolerant_ceil(real(down) / oversubscription_)); }

  void size(Plane& plane) const {
    const Count radix = site_.radix;
    const Count ports = std::accumulate(plane.rail_ports.begin(), plane.rail_ports.end(), Count{0});
    if (ports <= radix * site_.breakout) {
      plane.leaf_size = ports;
      plane.levels = {{.groups = 1}};
      return;
    }
    const auto too_small = [&] {
      site_.refuse(Code::SwitchRadix,
                   text("no tree of `{}`, which has {}, can join {}", site_.switch_name(), counted(radix, "port"),
                        counted(ports, "port")),
                   "use a switch of at least 4 ports");
    };
    if (down_ < 1) too_small();
    plane.leaf_size = down_ * site_.breakout;
    Level level;
    for (const Count on_rail : plane.rail_ports) level.groups += ceil_div(on_rail, plane.leaf_size);
    level.uplinks = level.last_uplinks =
        uplinks_for(uniform_ ? down_ : std::min(down_, ceil_div(plane.rail_ports[0], site_.breakout)));
    const Count half = radix / 2;
    while (level.groups > radix) {
      if (half < 2) too_small();
      plane.levels.push_back(level);
      const Count groups = ceil_div(level.groups, half);
      const Count last_uplinks = level.all_uplinks() - (groups - 1) * half * level.uplinks;
      level = {groups, half, level.uplinks, ceil_div(last_uplinks, half), half * level.uplinks, last_uplinks};
    }
    plane.levels.push_back(level);
    Count top = ceil_div(level.all_uplinks(), radix);
    if (uniform_) {
      const std::vector<Count> even = divisors(level.uplinks);
      top = *std::ranges::lower_bound(even, top);
    }
    plane.levels.push_back({1, level.groups, top, top});
  }

  /// The fabric's ports that one leaf of each rail serves together.
  Count block_span(const Plane& plane) const {
    return plane.levels.size() == 1
               ? site_.ends.ports
               : std::llround(real(plane.leaf_size) * ratio(site_.ends.ports, plane.rail_ports[0]));
  }

  void count_parts(const Plane& plane) {
    const Count span = block_span(plane);
    const Count rails = std::ranges::count_if(plane.rail_ports, [](Count ports) { return ports > 0; });
    const auto middle = [&](Count first_leaf, Count leaves) {
      const Count end = std::min(first_leaf + leaves, plane.levels[0].groups);
      return site_.floor.middle(first_leaf / rails * span, ceil_div(end, rails) * span);
    };
    Count leaves_each = 1;
    for (std::size_t l = 0; l < plane.levels.size(); ++l) {
      const Level& level = plane.levels[l];
      if (bill_.switches.size() <= l) bill_.switches.push_back(0);
      bill_.switches[l] += level.all_switches();
      if (l + 1 == plane.levels.size()) break;
      if (bill_.cables.size() <= l + 1)
        bill_.cables.push_back({l == 0   ? "leaf to spine"
                                : l == 1 ? "spine to core"
                                         : text("level {} to {}", l + 1, l + 2)});
      const Count children = plane.levels[l + 1].children;
      for (Count group = 0, end = 0; group < level.groups; group = end) {  // one leaf of each rail stands in one place
        const Count parent = group / children;
        end = std::min({level.groups, (parent + 1) * children, l == 0 ? (group / rails + 1) * rails : group + 1});
        const Length length = site_.floor.to_switch(middle(group * leaves_each, leaves_each),
                                                    middle(parent * children * leaves_each, children * leaves_each));
        bill_.cables[l + 1].lengths.add(length, (end - group) * level.uplinks_of(group));
      }
      leaves_each *= children;
    }
  }

  /// Each port's leaf in its plane. Leaves are numbered as they are first used, so neighbouring nodes share spines.
  std::vector<int> leaves_of(std::span<const Attachment> attachments) const {
    std::vector<int> leaves;
    std::vector<int> next_leaf(planes_.size());
    std::vector<std::pair<int, Count>> filling(planes() * rails_);  // the rail's current leaf, and its free ports
    for (const Attachment& attachment : attachments) {
      const Count plane = attachment.position % planes();
      auto& [leaf, free] =
          filling[planes_[plane].levels.size() == 1 ? plane : attachment.position % (planes() * rails_)];
      if (free == 0) {
        leaf = next_leaf[plane]++;
        free = planes_[plane].leaf_size;
      }
      --free;
      leaves.push_back(leaf);
    }
    return leaves;
  }

  const Site& site_;
  Count rails_ = 1;
  Count down_ = 0;
  double oversubscription_ = 1;
  bool uniform_ = false;
  bool hashed_ = false;
  std::vector<Plane> planes_;
};

}  // namespace

std::unique_ptr<Topology> make_fat_tree(const Site& site) { return std::make_unique<FatTree>(site); }

}  // namespace xhs::passes
