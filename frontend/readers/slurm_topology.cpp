#include "frontend/readers/slurm_topology.h"

#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <map>

#include "frontend/readers/word_lines.h"

namespace xhs::frontend {
namespace {

using llvm::StringRef;

constexpr std::size_t kLongestName = 255;
constexpr Count kMostNames = 16 * SlurmTopology::kMostNodes;

struct Setting {
  std::string value;
  Location at;
};

struct Switch {
  Setting name;
  std::optional<Setting> nodes;
  std::optional<Setting> switches;
  std::vector<int> children;
  bool entered = false;
  Count level = 0;  ///< once it is known
};

/// A line's settings, by the usual spelling of their keys. Slurm allows spaces around `=`, and quotes.
std::map<std::string_view, Setting> settings_of(const WordLine& words) {
  const std::vector<std::string_view> keys = {"SwitchName", "Switches",  "Nodes",
                                              "LinkSpeed",  "BlockName", "BlockSizes"};
  std::map<std::string_view, Setting> settings;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Location at = words[i];
    auto [written, value] = StringRef(at.text()).split('=');
    bool has_sign = written.size() < at.text().size();
    if (!has_sign && i + 1 < words.size() && words[i + 1].text().starts_with('=')) {
      value = words[++i].text().substr(1);
      has_sign = true;
    }
    const auto key =
        std::ranges::find_if(keys, [&, name = written](StringRef known) { return known.equals_insensitive(name); });
    if (written.equals_insensitive("Include"))
      fail(Code::DataFile, at, "an included file is not read", "put its lines in the place of this one");
    if (!has_sign)
      fail(Code::DataFile, at, text("expected KEY=VALUE, not `{}`", at.text()), "a list of hosts has no spaces in it");
    if (key == keys.end())
      fail(Code::DataFile, at, text("a `topology.conf` has no key `{}`", written.str()), suggest(written, keys));
    if (value.empty() && i + 1 < words.size() && words[i + 1].text().find('=') == std::string_view::npos)
      value = words[++i].text();
    if (value.size() >= 2 && value.front() == '"' && value.back() == '"') value = value.drop_front().drop_back();
    if (value.empty()) fail(Code::DataFile, at, text("`{}` lacks its value", *key));
    std::string joined = value.str();
    std::erase_if(joined, [](char c) { return c == '\\' || c == '\r' || c == '\n'; });
    if (!settings.try_emplace(*key, std::move(joined), words[i]).second)
      fail(Code::DataFile, at, text("`{}` is on this line twice", *key));
  }
  return settings;
}

class Reader {
 public:
  explicit Reader(const SourceFile& file) : file_(file) {}

  SlurmTopology read() {
    for (const WordLine& line : word_lines(file_, true)) read_line(line);
    for (Switch& each : switches_) {
      if (each.nodes) add_nodes(each);
      if (each.switches) add_children(each);
    }
    if (leaves_of_node_.empty()) fail(Code::DataFile, {&file_, 0, 0}, "the file has no `Nodes`");
    topology_.switches = topology_.blocks ? 0 : count_of(switches_);
    for (Switch& each : switches_) topology_.levels = std::max(topology_.levels, level_of(each, 0));
    group_nodes();
    if (!topology_.blocks) count_islands();
    return topology_;
  }

 private:
  void read_line(const WordLine& line) {
    const std::map<std::string_view, Setting> settings = settings_of(line);
    const auto setting = [&](std::string_view key) {
      return settings.contains(key) ? std::optional(settings.at(key)) : std::nullopt;
    };
    const bool of_blocks = settings.contains("BlockName") || settings.contains("BlockSizes");
    if (of_blocks == settings.contains("SwitchName"))
      fail(Code::DataFile, line[0], "a line needs one of `SwitchName`, `BlockName` and `BlockSizes`");
    if (started_ && of_blocks != topology_.blocks)
      fail(Code::DataFile, line[0], "a `topology.conf` has switches or blocks, and not both");
    started_ = true;
    topology_.blocks = of_blocks;
    for (const std::string_view key : {"BlockSizes", "LinkSpeed"}) {
      if (const auto numbers = setting(key);
          numbers && numbers->value.find_first_not_of("0123456789,") != std::string::npos)
        fail(Code::DataFile, numbers->at, text("`{}` takes whole numbers", key));
    }
    if (settings.contains("BlockSizes")) {
      if (settings.size() > 1) fail(Code::DataFile, line[0], "`BlockSizes` stands on a line of its own");
      return;
    }
    const Switch read{*setting(of_blocks ? "BlockName" : "SwitchName"), setting("Nodes"), setting("Switches")};
    if (of_blocks && read.switches) fail(Code::DataFile, read.switches->at, "a block has only `Nodes`");
    if (!of_blocks && read.nodes.has_value() == read.switches.has_value())
      fail(Code::DataFile, line[0], text("`{}` needs either `Nodes` or `Switches`", read.name.value));
    if (!numbers_.try_emplace(read.name.value, switches_.size()).second)
      fail(Code::DataFile, read.name.at, text("`{}` is declared twice", read.name.value));
    switches_.push_back(read);
  }

  void spend(Count names, Location at) {
    spent_ += names;
    if (spent_ > kMostNames)
      fail(Code::Limit, at, text("the lists of a file may have at most {} names", grouped(kMostNames)));
  }

  /// `08-11,15`: a number keeps the width of its range's first.
  static std::vector<std::string> numbers_in(StringRef ranges, Location at) {
    llvm::SmallVector<StringRef> pieces;
    ranges.split(pieces, ',');
    std::vector<std::string> numbers;
    for (const StringRef range : pieces) {
      const auto [low, high] = range.split('-');
      unsigned first = 0;
      unsigned last = 0;
      if (low.getAsInteger(10, first) || (range.contains('-') ? high : low).getAsInteger(10, last) || last < first)
        fail(Code::DataFile, at, text("`{}` is not a number or a rising range, such as `0-7`", range.str()));
      if (count_of(numbers) + last - first >= SlurmTopology::kMostNodes) refuse_size(at);
      for (Count number = first; number <= last; ++number)
        numbers.push_back(text("{:0{}}", number, std::min(low.size(), kLongestName)));
    }
    return numbers;
  }

  [[noreturn]] static void refuse_size(Location at) {
    fail(Code::Limit, at, text("a `topology.conf` may have at most {} nodes", grouped(SlurmTopology::kMostNodes)));
  }

  /// `rack[1-2]-node[01-18],login`
  std::vector<std::string> names_in(const Setting& list) {
    std::vector<std::string> all;
    for (StringRef rest = list.value; !rest.empty(); rest.consume_front(",")) {
      std::vector<std::string> names(1);
      while (!rest.empty() && rest.front() != ',') {
        std::vector<std::string> endings = {rest.take_until([](char c) { return c == ',' || c == '['; }).str()};
        std::size_t length = endings[0].size();
        if (const std::size_t odd = endings[0].find_first_of("]=;\"'"); odd != std::string::npos)
          fail(Code::DataFile, list.at, text("a name has no `{}`", endings[0][odd]));
        if (length == 0) {
          length = rest.find(']') + 1;
          if (length == 0) fail(Code::DataFile, list.at, "this lacks a `]`", "a list of hosts has no spaces in it");
          endings = numbers_in(rest.slice(1, length - 1), list.at);
        }
        if (count_of(names) * count_of(endings) > SlurmTopology::kMostNodes) refuse_size(list.at);
        if (names.back().size() + endings.back().size() > kLongestName)
          fail(Code::DataFile, list.at, text("a name may have at most {} characters", kLongestName));
        std::vector<std::string> longer;
        for (const std::string& name : names) {
          for (const std::string& ending : endings) longer.push_back(name + ending);
        }
        names = std::move(longer);
        rest = rest.drop_front(length);
      }
      spend(count_of(names), list.at);
      if (!names[0].empty()) all.insert(all.end(), names.begin(), names.end());
    }
    return all;
  }

  void add_nodes(const Switch& leaf) {
    const auto number = static_cast<int>(&leaf - switches_.data());
    for (const std::string& name : names_in(*leaf.nodes)) {
      std::vector<int>& leaves = leaves_of_node_[name];
      if (!leaves.empty() && leaves.back() == number) continue;
      if (topology_.blocks && !leaves.empty())
        fail(Code::DataFile, leaf.nodes->at,
             text("`{}` is in the block `{}` already", name, switches_[leaves[0]].name.value));
      leaves.push_back(number);
      if (leaves_of_node_.size() > SlurmTopology::kMostNodes) refuse_size(leaf.nodes->at);
    }
  }

  void add_children(Switch& parent) {
    for (const std::string& name : names_in(*parent.switches)) {
      const auto child = numbers_.find(name);
      if (child == numbers_.end())
        fail(Code::DataFile, parent.switches->at, text("no line declares the switch `{}`", name));
      parent.children.push_back(child->second);
    }
  }

  Count level_of(Switch& top, Count depth) {
    constexpr Count kDeepest = 64;
    if (top.entered ? top.level == 0 : depth > kDeepest)
      fail(Code::DataFile, top.name.at,
           text("`{}` lies beneath itself, or over {} levels deep", top.name.value, kDeepest));
    if (top.level > 0) return top.level;
    top.entered = true;
    Count beneath = 0;
    for (const int child : top.children) beneath = std::max(beneath, level_of(switches_[child], depth + 1));
    return top.level = beneath + 1;
  }

  void group_nodes() {
    std::map<int, Count> sizes;
    std::map<int, const std::vector<int>*> fellows;  // the leaves that share a leaf's nodes
    topology_.rails = count_of(leaves_of_node_.begin()->second);
    for (const auto& node : leaves_of_node_) {
      const std::vector<int>& leaves = node.second;
      ++sizes[leaves[0]];
      const bool alike = std::ranges::all_of(
          leaves, [&](int leaf) { return *fellows.try_emplace(leaf, &leaves).first->second == leaves; });
      if (!alike || count_of(leaves) != topology_.rails) topology_.rails = 0;
    }
    for (const auto& [leaf, nodes] : sizes) topology_.groups.push_back(nodes);
  }

  void count_islands() {
    llvm::IntEqClasses joined(switches_.size());
    for (const Switch& parent : switches_) {
      for (const int child : parent.children) joined.join(&parent - switches_.data(), child);
    }
    for (const auto& node : leaves_of_node_) {
      for (const int leaf : node.second) joined.join(node.second[0], leaf);
    }
    joined.compress();
    topology_.islands = joined.getNumClasses();
  }

  const SourceFile& file_;
  SlurmTopology topology_;
  bool started_ = false;
  std::vector<Switch> switches_;  ///< or blocks
  llvm::StringMap<int> numbers_;
  llvm::StringMap<std::vector<int>> leaves_of_node_;
  Count spent_ = 0;
};

}  // namespace

bool is_slurm_topology(const SourceFile& file) {
  return std::ranges::any_of(word_lines(file, true), [](const WordLine& line) {
    const StringRef key = StringRef(line[0].text()).split('=').first;
    return key.equals_insensitive("SwitchName") || key.equals_insensitive("BlockName") ||
           key.equals_insensitive("BlockSizes");
  });
}

SlurmTopology read_slurm_topology(const SourceFile& file) { return Reader(file).read(); }

}  // namespace xhs::frontend
