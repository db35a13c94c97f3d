#include "runtime/workloads/trace/matching.h"

#include <algorithm>
#include <queue>

#include "ir/support/diagnostic.h"
#include "runtime/cost/collective.h"

namespace xhs::runtime {
namespace {

using Sort = TraceNode::Sort;

/// Follows `waits_for` until it comes round, and names the nodes of that circle.
std::string circle(const Trace& trace, NodeRef start, const std::function<NodeRef(NodeRef)>& waits_for) {
  constexpr std::size_t kMostNamed = 8;
  std::map<std::pair<int, int>, std::size_t> seen;
  std::vector<NodeRef> path;
  for (; seen.try_emplace({start.rank, start.node}, path.size()).second; start = waits_for(start))
    path.push_back(start);
  std::vector<std::string> names;
  const std::span<const NodeRef> round = std::span(path).subspan(seen[{start.rank, start.node}]);
  for (const NodeRef& ref : round.first(std::min(round.size(), kMostNamed)))
    names.push_back(trace.describe(ref.rank, ref.node));
  if (round.size() > kMostNamed) names.push_back(text("{} more", round.size() - kMostNamed));
  return text("{} waits for {}", names[0],
              names.size() == 1
                  ? "itself"
                  : join({names.begin() + 1, names.end()}, ", which waits for ") + ", which waits for the first");
}

std::vector<int> issue_order(const Trace& trace, int rank) {
  const RankTrace& own = trace.ranks[rank];
  const auto size = static_cast<int>(own.nodes.size());
  std::vector<int> waiting(size);
  std::vector<std::vector<int>> parked;  // by node: those that were passed over, and wait for it
  std::vector<bool> issued(size);
  std::vector<int> order;
  order.reserve(size);
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int next = 0; next < size; ++next) {
    for (const int before : own.before(own.nodes[next])) {
      if (issued[before]) continue;
      parked.resize(size);
      parked[before].push_back(next);
      ++waiting[next];
    }
    if (waiting[next] == 0) ready.push(next);
    while (!ready.empty()) {
      const int node = order.emplace_back(ready.top());
      ready.pop();
      issued[node] = true;
      for (std::size_t i = 0; !parked.empty() && i < parked[node].size(); ++i) {
        if (--waiting[parked[node][i]] == 0) ready.push(parked[node][i]);
      }
    }
  }
  if (count_of(order) == size) return order;
  const NodeRef stuck{rank, static_cast<int>(std::find(issued.begin(), issued.end(), false) - issued.begin())};
  const auto waits_for = [&](NodeRef ref) {
    return NodeRef{rank,
                   *std::ranges::find_if(own.before(own.nodes[ref.node]), [&](int before) { return !issued[before]; })};
  };
  fail(Code::Deadlock, {}, text("the trace has a dependency cycle: {}", circle(trace, stuck, waits_for)));
}

struct Endpoint {
  std::array<int, 3> channel;  ///< source, destination and tag
  NodeRef ref;
};

void match_messages(const Trace& trace, std::vector<Endpoint>& sends, std::vector<Endpoint>& receives,
                    Matching& matching) {
  std::ranges::stable_sort(sends, {}, &Endpoint::channel);
  std::ranges::stable_sort(receives, {}, &Endpoint::channel);
  const auto bytes = [&](const Endpoint& end) { return trace.ranks[end.ref.rank].nodes[end.ref.node].bytes.value; };
  const auto name = [&](const Endpoint& end) { return trace.describe(end.ref.rank, end.ref.node); };
  const std::string_view unit = trace.counts_elements ? "elements" : "bytes";
  for (std::size_t i = 0; i < std::max(sends.size(), receives.size()); ++i) {
    if (i == receives.size() || (i < sends.size() && sends[i].channel < receives[i].channel)) {
      fail(Code::Deadlock, {},
           text("{} sends to rank {} with tag {}, but that rank has no receive for it", name(sends[i]),
                sends[i].channel[1], sends[i].channel[2]));
    }
    if (i == sends.size() || receives[i].channel < sends[i].channel) {
      fail(Code::Deadlock, {},
           text("{} waits for ever: it receives from rank {} with tag {}, but that rank has no send for it",
                name(receives[i]), receives[i].channel[0], receives[i].channel[2]));
    }
    if (bytes(sends[i]) != bytes(receives[i])) {
      fail(Code::Deadlock, {},
           text("{} sends {} {}, but {} receives {} {}", name(sends[i]), bytes(sends[i]), unit, name(receives[i]),
                bytes(receives[i]), unit));
    }
    for (const NodeRef ref : {sends[i].ref, receives[i].ref}) matching.joint[ref.rank][ref.node] = static_cast<int>(i);
    matching.messages.push_back(sends[i].ref);
  }
}

}  // namespace

Matching match(const Trace& trace) {
  Matching matching;
  std::vector<Endpoint> sends;
  std::vector<Endpoint> receives;
  std::vector<std::vector<int>> instances(trace.groups.size());
  std::vector<std::map<int, std::size_t>> issued(trace.groups.size());  // by group and rank
  for (int rank = 0; rank < count_of(trace.ranks); ++rank) {
    std::vector<int>& joint = matching.joint.emplace_back(trace.ranks[rank].nodes.size(), -1);
    for (const int index : issue_order(trace, rank)) {
      const TraceNode& node = trace.ranks[rank].nodes[index];
      if (node.sort == Sort::Send) sends.push_back({{rank, node.peer, node.tag}, {rank, index}});
      if (node.sort == Sort::Receive) receives.push_back({{node.peer, rank, node.tag}, {rank, index}});
      if (node.sort != Sort::Collective) continue;
      std::vector<int>& sequence = instances[node.peer];
      const std::size_t turn = issued[node.peer][rank]++;
      if (turn == sequence.size()) {
        matching.collectives.push_back({{rank, index}, node.bytes, sequence.empty() ? -1 : sequence.back()});
        sequence.push_back(static_cast<int>(matching.collectives.size()) - 1);
      }
      Matching::Instance& instance = matching.collectives[joint[index] = sequence[turn]];
      const TraceNode& first = trace.ranks[instance.first.rank].nodes[instance.first.node];
      if (first.op != node.op || (first.bytes != node.bytes && node.op != Collective::AllToAll)) {
        fail(Code::Deadlock, {},
             text("{} is {} of size {}, but its partner, {}, is {} of size {}",
                  trace.describe(instance.first.rank, instance.first.node), with_article(collective_name(first.op)),
                  first.bytes.value, trace.describe(rank, index), with_article(collective_name(node.op)),
                  node.bytes.value));
      }
      matching.uneven += first.bytes != node.bytes && instance.size == first.bytes ? 1 : 0;
      instance.size = std::max(instance.size, node.bytes);
    }
  }
  for (std::size_t group = 0; group < instances.size(); ++group) {
    for (const int rank : trace.groups[group]) {
      const std::size_t turns = issued[group][rank];
      if (turns == instances[group].size()) continue;
      const NodeRef lonely = matching.collectives[instances[group][turns]].first;
      fail(Code::Deadlock, {},
           text("{} waits for ever: rank {} never joins it, having {} in that group and not {}",
                trace.describe(lonely.rank, lonely.node), rank, counted(static_cast<Count>(turns), "collective"),
                instances[group].size()));
    }
  }
  match_messages(trace, sends, receives, matching);
  return matching;
}

void explain_deadlock(const Trace& trace, const Matching& matching, const std::function<bool(NodeRef)>& finished) {
  std::vector<std::vector<NodeRef>> members(matching.collectives.size());
  std::optional<NodeRef> stuck;
  for (int rank = 0; rank < count_of(trace.ranks); ++rank) {
    for (int node = 0; node < count_of(trace.ranks[rank].nodes); ++node) {
      if (trace.ranks[rank].nodes[node].sort == Sort::Collective)
        members[matching.joint[rank][node]].push_back({rank, node});
      if (!stuck && !finished({rank, node})) stuck = {rank, node};
    }
  }
  const auto own_blocker = [&](NodeRef ref) -> std::optional<NodeRef> {
    for (const int before : trace.ranks[ref.rank].before(trace.ranks[ref.rank].nodes[ref.node])) {
      if (!finished({ref.rank, before})) return NodeRef{ref.rank, before};
    }
    return std::nullopt;
  };
  const auto waits_for = [&](NodeRef ref) {
    if (const std::optional<NodeRef> before = own_blocker(ref)) return *before;
    const int joint = matching.joint[ref.rank][ref.node];
    if (trace.ranks[ref.rank].nodes[ref.node].sort == Sort::Receive) return matching.messages[joint];
    const auto late =
        std::ranges::find_if(members[joint], [&](NodeRef member) { return own_blocker(member).has_value(); });
    return late != members[joint].end() ? *late : matching.collectives[matching.collectives[joint].previous].first;
  };
  fail(Code::Deadlock, {}, text("the trace deadlocks: {}", circle(trace, *stuck, waits_for)));
}

}  // namespace xhs::runtime
