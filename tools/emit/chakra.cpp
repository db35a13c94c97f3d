// Chakra execution traces.
#include <filesystem>
#include <set>

#include "driver/output.h"
#include "frontend/readers/chakra_record.h"
#include "tools/emit/emit.h"
#include "tools/records/json.h"

namespace xhs::tools {
namespace {

using Sort = TraceNode::Sort;

/// A Protocol Buffers message in the making.
struct Writer {
  std::string bytes;

  Writer& varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
    bytes += static_cast<char>(value);
    return *this;
  }
  Writer& sized(std::string_view content) {
    varint(content.size()).bytes += content;
    return *this;
  }
  Writer& number(std::uint64_t field, std::int64_t value) { return varint(field << 3).varint(value); }
  Writer& string(std::uint64_t field, std::string_view content) { return varint(field << 3 | 2).sized(content); }
};

// Field numbers and enumerations of et_def.proto.
enum NodeField { kId = 1, kName, kType, kDataDeps = 5, kDuration = 7, kInputs, kAttribute = 10 };
enum Encoding { kInt32 = 7, kInt64 = 9, kUint64 = 13, kBool = 27, kString = 29 };
using enum frontend::ChakraRecord::Type;
constexpr int kCommTypes[] = {0, 2, 7, 6, 5};  ///< by Collective

std::string group_name(int group) { return text("{}", group + 1); }

List ranks_of(const std::vector<int>& group) {
  List ranks;
  for (const int rank : group) ranks.add(rank);
  return ranks;
}

std::string encode(const Trace& trace, int rank, bool inline_groups) {
  const RankTrace& own = trace.ranks[rank];
  Writer file;
  file.sized(Writer().string(1, "0.0.4").bytes);
  std::set<int> groups;
  for (const TraceNode& node : own.nodes) {
    if (inline_groups && node.sort == Sort::Collective && trace.groups[node.peer].size() < trace.ranks.size())
      groups.insert(node.peer);
  }
  if (!groups.empty()) {
    List listed;
    for (const int group : groups)
      listed.add(Map{{"pg_name", group_name(group)},
                     {"ranks", ranks_of(trace.groups[group])},
                     {"group_size", count_of(trace.groups[group])}});
    file.sized(Writer()
                   .string(kName, "## process_group:init ##")
                   .number(kType, kMetadata)
                   .string(kInputs, Writer().string(1, text("['{}']", to_json(listed, false))).bytes)
                   .bytes);
  }
  double owed = 0;  // durations are whole microseconds, so what rounding takes from one goes to the next
  for (std::size_t index = 0; index < own.nodes.size(); ++index) {
    const TraceNode& node = own.nodes[index];
    Writer record;
    const auto attribute = [&](std::string_view name, Encoding encoding, double value) {
      record.string(kAttribute, Writer().string(1, name).number(encoding, std::llround(value)).bytes);
    };
    record.number(kId, static_cast<Count>(index) + 1).string(kName, trace.names[node.name]);
    Writer before;
    for (const int other : own.before(node)) before.varint(other + 1);
    if (!before.bytes.empty()) record.string(kDataDeps, before.bytes);
    attribute("is_cpu_op", kBool, node.sort == Sort::Host ? 1 : 0);
    if (node.stream >= 0) attribute("stream", kInt64, node.stream);
    if (node.sort == Sort::Collective) {
      const double members = real(count_of(trace.groups[node.peer]));
      record.number(kType, kCollective);
      attribute("comm_type", kInt64, kCommTypes[static_cast<int>(node.op)]);
      attribute("comm_size", kInt64, node.bytes.value / (node.op == Collective::AllGather ? members : 1));
      if (members < real(count_of(trace.ranks)))
        record.string(kAttribute, Writer().string(1, "pg_name").string(kString, group_name(node.peer)).bytes);
    } else if (node.sort == Sort::Send || node.sort == Sort::Receive) {
      const bool sends = node.sort == Sort::Send;
      record.number(kType, sends ? kSend : kReceive);
      attribute("comm_src", kInt32, sends ? rank : node.peer);
      attribute("comm_dst", kInt32, sends ? node.peer : rank);
      attribute("comm_tag", kInt32, node.tag);
      attribute("comm_size", kInt64, node.bytes.value);
    } else {
      const double microseconds =
          node.duration.value > 0 ? std::max(1.0, std::round(owed += node.duration.value * 1e6)) : 0;
      owed -= microseconds;
      record.number(kType, node.sort == Sort::Load    ? kLoad
                           : node.sort == Sort::Store ? kStore
                                                      : kCompute)
          .number(kDuration, std::llround(microseconds));
      attribute("num_ops", kInt64, node.flops.value);
      attribute("tensor_size", kUint64, node.bytes.value);
    }
    file.sized(record.bytes);
  }
  return std::move(file.bytes);
}

}  // namespace

void write_chakra(const Trace& trace, const std::string& prefix, const std::string& groups_path, bool inline_groups,
                  driver::Outputs& outputs) {
  std::error_code error;
  if (const std::string stale = text("{}.{}.et", prefix, trace.ranks.size()); std::filesystem::exists(stale, error)) {
    fail(Code::Usage, {}, text("`{}` is of a trace with more ranks, and would be read as part of this one", stale),
         "remove that trace, or write elsewhere");
  }
  for (int rank = 0; rank < count_of(trace.ranks); ++rank)
    outputs.add(text("{}.{}.et", prefix, rank), encode(trace, rank, inline_groups));
  std::vector<std::string> groups;
  for (int group = 0; group < count_of(trace.groups); ++group) {
    if (trace.groups[group].size() < trace.ranks.size())
      groups.push_back(text("\n \"{}\": {}", group_name(group), to_json(ranks_of(trace.groups[group]), false)));
  }
  outputs.add(groups_path, text("{{{}\n}}\n", join(groups, ",")));
}

}  // namespace xhs::tools
