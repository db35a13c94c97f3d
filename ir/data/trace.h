// An execution trace: for each rank, a graph of operations. Readers make one from users' files, workloads make one for
// export, and the `trace` workload replays one. Once made it is immutable.
#pragma once

#include <llvm/ADT/StringMap.h>

#include <map>
#include <memory>
#include <span>

#include "ir/design/collective.h"
#include "ir/support/source.h"

namespace xhs::inline ir {

struct TraceNode {
  enum class Sort : std::uint8_t {
    Marker,
    Compute,
    Host,
    Load,
    Store,
    Send,
    Receive,
    Collective,
    Recorded,  ///< communication that only its duration describes
  };
  std::uint64_t id = 0;
  Time duration;
  Flops flops;
  Bytes bytes;   ///< for a collective, as nccl-tests counts them
  int name = 0;  ///< in Trace::names
  int peer = 0;  ///< the other rank; for a collective, its group in Trace::groups
  int tag = 0;
  int stream = -1;  ///< the device's stream, where the trace names one; its order is among the dependencies
  int first_dependency = 0;
  int dependency_count = 0;
  Sort sort = Sort::Marker;
  Collective op = Collective::AllReduce;
};

struct RankTrace {
  std::vector<TraceNode> nodes;  ///< by ascending id
  std::vector<int> dependencies;

  /// The nodes that must finish before `node` starts, by index.
  std::span<const int> before(const TraceNode& node) const {
    return std::span(dependencies).subspan(node.first_dependency, node.dependency_count);
  }
};

struct Trace {
  std::vector<RankTrace> ranks;
  std::vector<std::vector<int>> groups;
  std::vector<std::string> names;
  std::vector<std::string> quirks;  ///< what the reader worked around
  bool counts_elements = false;     ///< sizes are to be multiplied by the width of a dtype

  /// "node 12 (`all_reduce`) of rank 3"
  std::string describe(int rank, int node) const;
};

/// Makes a trace node by node. Each method returns the node's index in its rank; in `after`, -1 stands for none.
class TraceBuilder {
 public:
  using After = std::initializer_list<int>;
  explicit TraceBuilder(Count ranks);

  int compute(int rank, std::string_view name, Time duration, Flops flops, Bytes bytes, After after);
  int collective(int rank, Collective op, Bytes size, const std::vector<int>& group, After after);
  int send(int rank, int peer, Bytes bytes, int tag, After after);
  int receive(int rank, int peer, Bytes bytes, int tag, After after);
  std::shared_ptr<const Trace> finish();

  /// For readers, which fill the ranks themselves.
  Trace& trace() { return trace_; }
  int name(std::string_view name);
  int group(const std::vector<int>& ranks);

 private:
  int add(int rank, TraceNode node, After after);

  Trace trace_;
  llvm::StringMap<int> names_;
  std::map<std::vector<int>, int> groups_;
  Count nodes_ = 0;
};

}  // namespace xhs::inline ir
