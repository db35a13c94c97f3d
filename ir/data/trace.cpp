#include "ir/data/trace.h"

#include <algorithm>

#include "ir/support/diagnostic.h"
#include "ir/support/limits.h"

namespace xhs::inline ir {

std::string Trace::describe(int rank, int node) const {
  const TraceNode& own = ranks[rank].nodes[node];
  return text("node {}{} of rank {}", own.id, names[own.name].empty() ? "" : text(" (`{}`)", names[own.name]), rank);
}

TraceBuilder::TraceBuilder(Count ranks) { trace_.ranks.resize(ranks); }

int TraceBuilder::name(std::string_view name) {
  const auto [entry, added] = names_.try_emplace(name, static_cast<int>(trace_.names.size()));
  if (added) trace_.names.emplace_back(name);
  return entry->second;
}

int TraceBuilder::group(const std::vector<int>& ranks) {
  const auto [entry, added] = groups_.try_emplace(ranks, static_cast<int>(trace_.groups.size()));
  if (added) trace_.groups.push_back(ranks);
  return entry->second;
}

int TraceBuilder::add(int rank, TraceNode node, After after) {
  if (++nodes_ > limits::kSimulatedTasks)
    fail(Code::Limit, {}, text("a trace may have at most {} nodes", grouped(limits::kSimulatedTasks)));
  RankTrace& own = trace_.ranks[rank];
  node.id = own.nodes.size();
  node.first_dependency = static_cast<int>(own.dependencies.size());
  for (const int before : after) {
    if (before < 0 || (node.dependency_count > 0 && own.dependencies.back() == before)) continue;
    own.dependencies.push_back(before);
    ++node.dependency_count;
  }
  own.nodes.push_back(node);
  return static_cast<int>(node.id);
}

int TraceBuilder::compute(int rank, std::string_view name, Time duration, Flops flops, Bytes bytes, After after) {
  return add(rank,
             {.duration = duration,
              .flops = flops,
              .bytes = bytes,
              .name = this->name(name),
              .sort = TraceNode::Sort::Compute},
             after);
}

int TraceBuilder::collective(int rank, Collective op, Bytes size, const std::vector<int>& group, After after) {
  return add(rank,
             {.bytes = size,
              .name = name("collective"),
              .peer = this->group(group),
              .sort = TraceNode::Sort::Collective,
              .op = op},
             after);
}

int TraceBuilder::send(int rank, int peer, Bytes bytes, int tag, After after) {
  return add(rank, {.bytes = bytes, .name = name("send"), .peer = peer, .tag = tag, .sort = TraceNode::Sort::Send},
             after);
}

int TraceBuilder::receive(int rank, int peer, Bytes bytes, int tag, After after) {
  return add(rank,
             {.bytes = bytes, .name = name("receive"), .peer = peer, .tag = tag, .sort = TraceNode::Sort::Receive},
             after);
}

std::shared_ptr<const Trace> TraceBuilder::finish() { return std::make_shared<const Trace>(std::move(trace_)); }

}  // namespace xhs::inline ir
