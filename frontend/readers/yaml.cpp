#include "frontend/readers/yaml.h"

#include <llvm/ADT/ScopeExit.h>
#include <yaml.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "ir/support/limits.h"

namespace xhs::frontend {
namespace {

using Sort = YamlNode::Sort;

/// LibYAML counts characters, and a Location bytes. Its marks mostly come in order.
class Offsets {
 public:
  explicit Offsets(const SourceFile& file) : file_(file) {}

  Location at(const yaml_mark_t& mark) {
    const std::string& content = file_.content();
    const auto inside_character = [&] { return bytes_ < content.size() && (content[bytes_] & 0xC0) == 0x80; };
    for (; characters_ > mark.index; --characters_) {
      --bytes_;
      while (bytes_ > 0 && inside_character()) --bytes_;
    }
    for (; characters_ < mark.index && bytes_ < content.size(); ++characters_) {
      ++bytes_;
      while (inside_character()) ++bytes_;
    }
    return {&file_, bytes_, bytes_};
  }

 private:
  const SourceFile& file_;
  std::size_t characters_ = 0;
  std::uint32_t bytes_ = 0;
};

std::string as_text(const yaml_char_t* bytes) { return bytes == nullptr ? "" : reinterpret_cast<const char*>(bytes); }

[[noreturn]] void refuse(const yaml_parser_t& parser, const SourceFile& file) {
  if (parser.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
  if (parser.error == YAML_READER_ERROR) {
    const auto offset = static_cast<std::uint32_t>(std::min(parser.problem_offset, file.content().size()));
    fail(Code::DataFile, {&file, offset, offset}, text("this is not YAML: {}", parser.problem), "save it as UTF-8");
  }
  Diagnostic fault{Code::DataFile, Offsets(file).at(parser.problem_mark), text("this is not YAML: {}", parser.problem)};
  if (parser.context != nullptr) fault.notes.push_back({Offsets(file).at(parser.context_mark), parser.context});
  throw Failure(std::move(fault));
}

void refuse_repeated_keys(const YamlNode& mapping) {
  std::set<std::string_view> keys;
  for (std::size_t i = 0; i < mapping.children.size(); i += 2) {
    const YamlNode& key = *mapping.children[i];
    if (!keys.insert(key.word()).second)
      fail(Code::DataFile, key.at, text("the key `{}` is here twice", key.scalar),
           "between documents that are joined in one file, put a line of `---`");
  }
}

void read_scalar(const yaml_event_t& event, YamlNode& node) {
  node.scalar.assign(reinterpret_cast<const char*>(event.data.scalar.value), event.data.scalar.length);
  const bool plain = event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
  node.sort = plain && (node.scalar.empty() || node.scalar == "~" || node.scalar == "null") ? Sort::Null : Sort::Scalar;
}

}  // namespace

YamlFile::YamlFile(const SourceFile& file) {
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) throw std::bad_alloc();
  const auto free_parser = llvm::make_scope_exit([&] { yaml_parser_delete(&parser); });
  yaml_parser_set_input_string(&parser, reinterpret_cast<const yaml_char_t*>(file.content().data()),
                               file.content().size());
  Offsets offsets(file);
  std::map<std::string, const YamlNode*> anchors;
  std::vector<std::pair<YamlNode*, std::string>> open;  // with their anchors
  const auto complete = [&](const YamlNode* node, const std::string& anchor) {
    if (!anchor.empty()) anchors[anchor] = node;
    (open.empty() ? documents : open.back().first->children).push_back(node);
  };
  while (true) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) refuse(parser, file);
    const auto free_event = llvm::make_scope_exit([&] { yaml_event_delete(&event); });
    const Location at = offsets.at(event.start_mark);
    switch (event.type) {
      case YAML_STREAM_END_EVENT: return;
      case YAML_SCALAR_EVENT: {
        YamlNode& node = nodes_.emplace_back(Sort::Scalar, Location{&file, at.begin, offsets.at(event.end_mark).end});
        read_scalar(event, node);
        complete(&node, as_text(event.data.scalar.anchor));
        break;
      }
      case YAML_ALIAS_EVENT: {
        const auto anchored = anchors.find(as_text(event.data.alias.anchor));
        if (anchored == anchors.end()) fail(Code::DataFile, at, "this alias has no complete anchor before it");
        complete(anchored->second, "");
        break;
      }
      case YAML_SEQUENCE_START_EVENT:
      case YAML_MAPPING_START_EVENT: {
        const bool mapping = event.type == YAML_MAPPING_START_EVENT;
        if (count_of(open) == limits::kNesting)
          fail(Code::Limit, at, text("YAML may be nested at most {} deep", limits::kNesting));
        open.emplace_back(&nodes_.emplace_back(mapping ? Sort::Mapping : Sort::Sequence, at),
                          as_text(mapping ? event.data.mapping_start.anchor : event.data.sequence_start.anchor));
        break;
      }
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT: {
        const auto [node, anchor] = open.back();
        open.pop_back();
        if (node->sort == Sort::Mapping) refuse_repeated_keys(*node);
        complete(node, anchor);
        break;
      }
      default: break;
    }
  }
}

const YamlNode* YamlNode::find(std::string_view key) const {
  if (sort != Sort::Mapping) fail(Code::DataFile, at, text("expected keys and values here, such as `{}:`", key));
  for (std::size_t i = 0; i < children.size(); i += 2) {
    if (children[i]->scalar == key) return children[i + 1]->sort == Sort::Null ? nullptr : children[i + 1];
  }
  return nullptr;
}

const YamlNode& YamlNode::get(std::string_view key) const {
  const YamlNode* value = find(key);
  if (value == nullptr) fail(Code::DataFile, at, text("this lacks its `{}`", key));
  return *value;
}

const std::vector<const YamlNode*>& YamlNode::items(std::string_view key) const {
  static const std::vector<const YamlNode*> none;
  const YamlNode* list = find(key);
  if (list != nullptr && list->sort != Sort::Sequence) fail(Code::DataFile, list->at, text("`{}` must be a list", key));
  return list == nullptr ? none : list->children;
}

void YamlNode::allow_only(std::initializer_list<std::string_view> keys) const {
  find(*keys.begin());
  for (std::size_t i = 0; i < children.size(); i += 2) {
    const YamlNode& key = *children[i];
    if (std::ranges::count(keys, key.scalar) == 0)
      fail(Code::DataFile, key.at, text("`{}` has no meaning here", key.scalar), suggest(key.scalar, keys));
  }
}

const std::string& YamlNode::word() const {
  if (sort != Sort::Scalar) fail(Code::DataFile, at, "expected a single value here");
  return scalar;
}

double YamlNode::number() const {
  constexpr double kLargest = 1e30;
  const std::string& digits = word();
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || end != digits.data() + digits.size() || !(value >= 0 && value < kLargest))
    fail(Code::DataFile, at, text("expected a number that is not negative, not `{}`", digits),
         "write it without a unit or separators, and with `.` before its decimals");
  return value;
}

Count YamlNode::whole(Count least, Count most) const {
  const double value = number();
  if (value != std::floor(value) || value < real(least) || value > real(most))
    fail(Code::DataFile, at, text("expected a whole number from {} to {}, not `{}`", least, grouped(most), scalar));
  return std::llround(value);
}

}  // namespace xhs::frontend
