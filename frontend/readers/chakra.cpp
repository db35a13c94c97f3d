#include "frontend/readers/chakra.h"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "frontend/readers/chakra_record.h"
#include "frontend/readers/chakra_streams.h"
#include "frontend/readers/gzip.h"
#include "frontend/readers/json.h"
#include "frontend/readers/protobuf.h"
#include "ir/support/diagnostic.h"
#include "ir/support/limits.h"

namespace xhs::frontend {
namespace {

using Record = ChakraRecord;
using Sort = TraceNode::Sort;

/// Chakra's collective types, as the operations that load the busiest link alike. `comm_size` is each rank's input.
struct CollectiveType {
  Collective op;
  bool shard = false;
  bool approximate = false;
};
constexpr CollectiveType kCollectiveTypes[] = {
    {Collective::AllReduce},
    {Collective::Broadcast, false, true},  // reduce
    {Collective::AllGather, true},
    {Collective::AllGather, true, true},       // gather
    {Collective::ReduceScatter, false, true},  // scatter
    {Collective::Broadcast},
    {Collective::AllToAll},
    {Collective::ReduceScatter},
    {Collective::ReduceScatter},
    {Collective::AllReduce},  // barrier
};
constexpr int kBarrier = 9;

/// Each rank's file, in order.
std::vector<std::string> find_files(const FileProvider& files, const std::string& prefix, Location at) {
  const std::size_t cut = prefix.rfind('/') + 1;
  const std::string folder = prefix.substr(0, cut);
  const std::string stem = prefix.substr(cut) + '.';
  std::map<int, std::string> found;
  std::vector<std::string> names = files.list(folder);
  std::ranges::sort(names);  // a plain file comes before its gzip copy
  for (const std::string& name : names) {
    if (!name.starts_with(stem)) continue;
    int rank = -1;
    const std::string_view suffix(std::from_chars(name.data() + stem.size(), name.data() + name.size(), rank).ptr);
    if (rank >= 0 && (suffix == ".et" || suffix == ".et.gz")) found.try_emplace(rank, folder + name);
  }
  if (found.empty()) {
    const auto other = std::ranges::find_if(
        names, [](const std::string& name) { return name.ends_with(".0.et") || name.ends_with(".0.et.gz"); });
    fail(Code::DataFile, at, text("there is no trace `{}.0.et`", prefix),
         other == names.end()
             ? ""
             : text("the prefix of `{}` ends in `{}`", *other, other->substr(0, other->rfind(".0.et"))));
  }
  std::vector<std::string> paths;
  for (auto& [rank, path] : found) {
    if (rank != count_of(paths))
      fail(Code::DataFile, at,
           text("rank {} is missing: there is `{}`, but no `{}.{}.et`", paths.size(), path, prefix, paths.size()));
    paths.push_back(std::move(path));
  }
  return paths;
}

class ChakraReader {
 public:
  ChakraReader(const FileProvider& files, const std::string& prefix, Location at)
      : files_(files),
        at_(at),
        paths_(find_files(files, prefix, at)),
        builder_(count_of(paths_)),
        trace_(builder_.trace()) {}

  std::shared_ptr<const Trace> read(const std::string& groups_path) {
    if (!groups_path.empty()) read_groups(groups_path);
    for (rank_ = 0; rank_ < count_of(paths_); ++rank_) read_rank();
    const auto note = [&](Count count, std::string message) {
      if (count > 0) trace_.quirks.push_back(std::move(message));
    };
    note(absent_ + own_,
         text("the trace has {} absent and {} self dependencies among its `ctrl_deps`, which were dropped",
              grouped(absent_), grouped(own_)));
    note(recorded_, text("{} without a size or a peer in the trace: each takes its recorded duration",
                         counted(recorded_, "communication node")));
    note(approximated_, text("{} of reduce, gather or scatter: each is priced as the broadcast, all-gather or "
                             "reduce-scatter that moves as much",
                             counted(approximated_, "node")));
    return builder_.finish();
  }

 private:
  [[noreturn]] void refuse(const std::string& message, std::string help = {}) const {
    fail(Code::DataFile, at_,
         text("node {}{} of rank {} {}", record_.id,
              record_.name.empty() ? "" : text(" (`{}`)", printable(record_.name)), rank_, message),
         std::move(help));
  }

  static std::string printable(std::string_view name) {
    std::string shown(name.substr(0, 120));
    std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
    return shown;
  }

  /// Nothing unless `members` is a list of distinct ranks.
  static std::optional<std::vector<int>> ranks_in(const nlohmann::json& members) {
    std::vector<int> ranks;
    for (const nlohmann::json& member : members) {
      if (!member.is_number_unsigned() || member > limits::kSimulatedDevices) return std::nullopt;
      ranks.push_back(member.get<int>());
    }
    std::ranges::sort(ranks);
    return members.is_array() && std::ranges::adjacent_find(ranks) == ranks.end() ? std::optional(ranks) : std::nullopt;
  }

  void read_groups(const std::string& path) {
    const nlohmann::json all = read_json(files_, path, at_);
    if (!all.is_object())
      fail(Code::DataFile, at_, text("`{}` must be an object of groups", path),
           R"(write it as {"1": [0, 1], "2": [2, 3]})");
    for (const auto& [name, members] : all.items()) {
      std::optional<std::vector<int>> ranks = ranks_in(members);
      if (!ranks) fail(Code::DataFile, at_, text("group \"{}\" of `{}` must be a list of distinct ranks", name, path));
      named_[name].ranks = std::move(*ranks);
    }
  }

  /// PyTorch lists its process groups in a node, as JSON inside a Python list of one string.
  void read_process_groups() {
    constexpr std::size_t kQuote = 2;
    const std::string_view inputs = record_.inputs;
    if (record_.name.find("process_group:init") == std::string_view::npos || inputs.size() <= 2 * kQuote) return;
    const nlohmann::json all = parse_json(inputs.substr(kQuote, inputs.size() - 2 * kQuote));
    if (!all.is_array()) refuse("does not hold a JSON list of process groups");
    for (const nlohmann::json& group : all) {
      if (!group.is_object() || !group.contains("pg_name")) continue;
      const std::optional<std::vector<int>> ranks = ranks_in(group.value("ranks", nlohmann::json::array()));
      if (!ranks) refuse("lists a process group whose ranks are not distinct numbers");
      const nlohmann::json& name = group["pg_name"];
      Named& named = named_[name.is_string() ? name.get<std::string>() : name.dump()];
      if (named.ranks.empty()) named.ranks = *ranks;
      if (const nlohmann::json size = group.value("group_size", nlohmann::json());
          ranks->empty() && size.is_number_unsigned())
        named.world = size.get<Count>();
    }
  }

  void limit(Count nodes) const {
    if (nodes > limits::kSimulatedTasks)
      fail(Code::Limit, at_, text("a trace may have at most {} nodes", grouped(limits::kSimulatedTasks)));
  }

  /// If the first rank suggests that there are too many nodes, they are counted before any is kept.
  void check_size(std::string_view first) const {
    const auto nodes_in = [](std::string_view bytes) {
      Count records = 0;
      try {
        for (Message stream(bytes); !stream.done() && records - 1 <= limits::kSimulatedTasks; ++records)
          stream.take(stream.varint());
      } catch (const MalformedMessage&) {
        return Count{0};  // reading it says where
      }
      return records - 1;
    };
    Count nodes = nodes_in(first);
    if (nodes * count_of(paths_) <= limits::kSimulatedTasks) return;
    for (limit(nodes); const std::string& path : std::span(paths_).subspan(1))
      limit(nodes += nodes_in(read_data(files_, path, at_)));
  }

  void read_rank() {
    const std::string& path = paths_[rank_];
    const std::string bytes = read_data(files_, path, at_);
    if (bytes.empty()) fail(Code::DataFile, at_, text("`{}`, the trace of rank {}, is empty", path, rank_));
    if (rank_ == 0) check_size(bytes);
    RankTrace& own = trace_.ranks[rank_];
    own.nodes.reserve(rank_ > 0 ? trace_.ranks[rank_ - 1].nodes.size() : 0);
    wanted_.clear();
    starts_.clear();
    Message stream(bytes);
    bool framed = false;
    try {
      for (bool first = true; !stream.done(); first = false) {
        framed = false;
        const std::string_view record = stream.take(stream.varint());
        framed = true;
        first ? record_.read_metadata(record) : record_.read_node(record);
        if (record_.old_schema)
          fail(Code::DataFile, at_, text("`{}` is in a Chakra schema from before October 2023", path),
               "convert the trace again with a current Chakra");
        if (!first) {
          add_node(own);
          continue;
        }
        pytorch_ = record_.figures[Record::kPid].has_value();
        trace_.counts_elements |= record_.schema == "symbolic_tensor_network";
      }
    } catch (const MalformedMessage&) {
      const std::string place =
          own.nodes.empty() ? "before its first node" : text("after node {}", own.nodes.back().id);
      fail(Code::DataFile, at_,
           text("`{}`, the trace of rank {}, is {} {}", path, rank_,
                framed ? "damaged or no Chakra file: a record is malformed" : "truncated: it ends inside a record",
                place));
    }
    resolve(own);
    if (!starts_.empty()) order_streams(own, starts_);
  }

  double figure(Record::Figure which, std::string_view name, std::optional<double> otherwise = {}) const {
    const std::optional<double> value = record_.figures[which] ? record_.figures[which] : otherwise;
    if (!value) refuse(text("has no `{}`", name));
    if (*value < 0 || !std::isfinite(*value)) refuse(text("has a `{}` of {}", name, *value));
    return *value;
  }

  void add_node(RankTrace& own) {
    limit(++nodes_);
    TraceNode node{.id = record_.id,
                   .duration = {static_cast<double>(record_.microseconds) / 1e6},
                   .name = builder_.name(record_.name),
                   .first_dependency = static_cast<int>(wanted_.size())};
    if (count_of(trace_.names) > std::exchange(names_seen_, count_of(trace_.names)))
      trace_.names.back() = printable(record_.name);
    const bool host = record_.figures[Record::kIsCpuOp].value_or(0) != 0;
    switch (record_.type) {
      case Record::kInvalid: break;
      case Record::kMetadata: read_process_groups(); break;
      case Record::kLoad:
      case Record::kStore:
        node.sort = record_.type == Record::kLoad ? Sort::Load : Sort::Store;
        node.bytes = {figure(Record::kTensorSize, "tensor_size")};
        break;
      case Record::kCompute:
        node.sort = host ? Sort::Host : Sort::Compute;
        node.bytes = {figure(Record::kTensorSize, "tensor_size", 0)};
        // STAGE counts a matrix product's multiply-adds.
        node.flops = {figure(Record::kNumOps, "num_ops", 0) *
                      (trace_.counts_elements && record_.op_type == "M" ? 2 : 1)};
        break;
      case Record::kSend:
      case Record::kReceive: point_to_point(node, host); break;
      case Record::kCollective: collective(node, host); break;
      default: refuse(text("has the unknown type {}", record_.type));
    }
    if (const std::optional<double> stream = record_.figures[Record::kStream];
        stream && *stream >= 0 && *stream <= std::numeric_limits<int>::max() && !host && node.sort != Sort::Marker) {
      node.stream = static_cast<int>(*stream);
      starts_[node.id] = record_.start;
    }
    for (const std::uint64_t id : record_.data) wanted_.push_back({id, false});
    for (const std::uint64_t id : record_.control) wanted_.push_back({id, true});
    node.dependency_count = static_cast<int>(wanted_.size()) - node.first_dependency;
    own.nodes.push_back(node);
  }

  /// PyTorch has host-side wrappers round its communication, and leaves out what it does not know.
  void as_recorded(TraceNode& node, bool host) {
    node.sort = host ? Sort::Host : Sort::Recorded;
    recorded_ += host ? 0 : 1;
  }

  void point_to_point(TraceNode& node, bool host) {
    const bool sends = record_.type == Record::kSend;
    const Record::Figure far = sends ? Record::kCommDst : Record::kCommSrc;
    if (pytorch_ && (!record_.figures[far] || !record_.figures[Record::kCommSize])) return as_recorded(node, host);
    const double peer = figure(far, sends ? "comm_dst" : "comm_src");
    if (const double near = record_.figures[sends ? Record::kCommSrc : Record::kCommDst].value_or(rank_);
        near != rank_) {
      refuse(text("{} as rank {}", sends ? "sends" : "receives", near));
    }
    if (peer >= real(count_of(paths_)))
      refuse(text("{} rank {}, which is missing: the trace has {}", sends ? "sends to" : "receives from", peer,
                  counted(count_of(paths_), "rank")));
    node.sort = sends ? Sort::Send : Sort::Receive;
    node.peer = static_cast<int>(peer);
    node.tag = static_cast<int>(std::llround(record_.figures[Record::kCommTag].value_or(0)));
    node.bytes = {figure(Record::kCommSize, "comm_size")};
  }

  void collective(TraceNode& node, bool host) {
    if (pytorch_ && (paths_.size() == 1 || !record_.figures[Record::kCommType] || !record_.figures[Record::kCommSize]))
      return as_recorded(node, host);
    const double type = figure(Record::kCommType, "comm_type");
    if (type >= real(std::size(kCollectiveTypes))) refuse(text("has the unknown `comm_type` {}", type));
    const CollectiveType& known = kCollectiveTypes[static_cast<int>(type)];
    node.sort = Sort::Collective;
    node.op = known.op;
    node.peer = group();
    node.bytes = {type == kBarrier ? 0
                                   : figure(Record::kCommSize, "comm_size") *
                                         (known.shard ? real(count_of(trace_.groups[node.peer])) : 1)};
    approximated_ += known.approximate ? 1 : 0;
  }

  int group() {
    const std::optional<double> numbered = record_.figures[Record::kCommGroup];
    const std::string name = record_.pg_name ? std::string(*record_.pg_name)
                             : numbered      ? text("{:.0f}", *numbered)
                                             : "";
    const bool everyone = name.empty() || name == "0";
    if (everyone && record_.skips_dimensions) {
      refuse("picks its ranks by `involved_dim`, which only ASTRA-sim's own networks have",
             "give it a `pg_name`, and list that group in the `groups` file");
    }
    if (!everyone && !named_.contains(name))
      refuse(text("belongs to the group \"{}\", which nothing lists", printable(name)),
             "name the trace's groups file: `groups = \"comm_groups.json\"`");
    Named& named = named_[name];
    if (named.ranks.empty()) {
      named.ranks.resize(paths_.size());
      std::iota(named.ranks.begin(), named.ranks.end(), 0);
    }
    if (const Count last = std::max<Count>(named.world - 1, named.ranks.back()); last >= count_of(paths_)) {
      refuse(text("needs rank {}, which is missing: the trace has {}", last, counted(count_of(paths_), "rank")));
    }
    if (!std::ranges::binary_search(named.ranks, rank_))
      refuse(text("belongs to the group \"{}\", which rank {} is not in", printable(name), rank_));
    // Two names for the same ranks are two communicators, each with an order of its own.
    Named& stream = everyone && named.ranks.size() == paths_.size() ? named_[""] : named;
    if (stream.index < 0) {
      stream.index = static_cast<int>(trace_.groups.size());
      trace_.groups.push_back(named.ranks);
    }
    return stream.index;
  }

  /// Turns ids into indices.
  void resolve(RankTrace& own) {
    if (!std::ranges::is_sorted(own.nodes, {}, &TraceNode::id)) std::ranges::sort(own.nodes, {}, &TraceNode::id);
    own.dependencies.reserve(wanted_.size());
    for (int index = 0; index < count_of(own.nodes); ++index) {
      TraceNode& node = own.nodes[index];
      if (index > 0 && own.nodes[index - 1].id == node.id)
        fail(Code::DataFile, at_, text("rank {} has two nodes with the id {}", rank_, node.id));
      const auto first = static_cast<int>(own.dependencies.size());
      for (const auto& [id, control] : std::span(wanted_).subspan(node.first_dependency, node.dependency_count)) {
        const std::uint64_t guess = id - own.nodes[0].id;  // ids are often dense
        const auto other = guess < own.nodes.size() && own.nodes[guess].id == id
                               ? own.nodes.begin() + static_cast<Count>(guess)
                               : std::ranges::lower_bound(own.nodes, id, {}, &TraceNode::id);
        const bool absent = other == own.nodes.end() || other->id != id;
        if (absent && !(control && pytorch_)) {
          fail(Code::DataFile, at_,
               text("{} depends on node {}, which `{}` does not have; is the file truncated?",
                    trace_.describe(rank_, index), id, paths_[rank_]));
        }
        if (control && pytorch_) {  // these name the calling operator, which ends after its callee: they order nothing
          absent_ += absent ? 1 : 0;
          own_ += id == node.id ? 1 : 0;
        } else {
          own.dependencies.push_back(static_cast<int>(other - own.nodes.begin()));
        }
      }
      node.first_dependency = first;
      node.dependency_count = static_cast<int>(own.dependencies.size()) - first;
    }
  }

  struct Named {
    std::vector<int> ranks;  ///< empty for all
    Count world = 0;         ///< what "all" should come to, where the trace says
    int index = -1;
  };
  struct Wanted {
    std::uint64_t id;
    bool control;
  };

  const FileProvider& files_;
  Location at_;
  std::vector<std::string> paths_;
  TraceBuilder builder_;
  Trace& trace_;
  llvm::StringMap<Named> named_;
  Record record_;
  std::vector<Wanted> wanted_;
  StartsById starts_;
  int rank_ = 0;
  bool pytorch_ = false;
  Count nodes_ = 0;
  Count names_seen_ = 0;
  Count absent_ = 0;
  Count own_ = 0;
  Count recorded_ = 0;
  Count approximated_ = 0;
};

}  // namespace

std::shared_ptr<const Trace> read_chakra(const FileProvider& files, const std::string& prefix,
                                         const std::string& groups, Location at) {
  return ChakraReader(files, prefix, at).read(groups);
}

}  // namespace xhs::frontend
