#include "ir/space/bind_stack.h"

#include "ir/space/model_fields.h"
#include "ir/support/limits.h"

namespace xhs::inline ir {
namespace {

/// Fills in the sizes that a block leaves to its model.
class Completer {
 public:
  Completer(Object& model, Object& block) : model_(model), block_(block), hidden_(read<Count>(model, "hidden")) {}

  void operator()(GroupedQueryAttention& gqa) const {
    fill_heads(gqa.heads);
    if (gqa.kv_heads == 0) gqa.kv_heads = given_size(model_, "kv_heads").value_or(gqa.heads);
    if (gqa.head_dim == 0) gqa.head_dim = given_size(model_, "head_dim").value_or(0);
    if (gqa.head_dim == 0) gqa.head_dim = quotient(hidden_, gqa.heads, "head_dim");
    if (gqa.value_dim == 0) gqa.value_dim = gqa.head_dim;
  }
  void operator()(LatentAttention& mla) const { fill_heads(mla.heads); }
  void operator()(CompressedAttention& compressed) const { fill_heads(compressed.heads); }
  void operator()(Mamba& mamba) const {
    constexpr Count kChannelsForEachRank = 16;  // Gu and Dao, 2023
    if (mamba.width == 0) mamba.width = 2 * hidden_;
    if (mamba.dt_rank == 0) mamba.dt_rank = ceil_div(hidden_, kChannelsForEachRank);
  }
  void operator()(Mamba2& mamba) const {
    if (mamba.heads == 0) mamba.heads = quotient(2 * hidden_, mamba.head_dim, "heads");
  }
  void operator()(GatedDelta& delta) const {
    if (delta.value_heads == 0) delta.value_heads = delta.key_heads;
    if (delta.value_dim == 0) delta.value_dim = delta.head_dim;
  }
  void operator()(Mlp& mlp) const {
    if (mlp.width == 0) mlp.width = given_size(model_, "ffn").value_or(4 * hidden_);
  }
  void operator()(Experts& /*moe*/) const {}
  void operator()(CustomBlock& /*custom*/) const {}

 private:
  void fill_heads(Count& heads) const {
    if (heads == 0) heads = given_size(model_, "heads").value_or(0);
    if (heads > 0) return;
    throw Failure(fault_in(block_, {}, Code::MissingField, text("this `{}` needs `heads`", block_.schema->name),
                           text("give them here, or in `{}`", model_.name())));
  }

  Count quotient(Count width, Count parts, std::string_view field) const {
    if (width % parts == 0) return width / parts;
    throw Failure(fault_in(block_, {}, Code::Range, text("a width of {} does not divide by {}", width, parts),
                           text("set `{}`", field)));
  }

  Object& model_;
  Object& block_;
  Count hidden_;
};

std::string unless_divides(Count parts, std::string_view part, Count whole, std::string_view what) {
  return whole % parts == 0 ? "" : text("{} {} cannot share {} {} equally", whole, what, parts, part);
}

struct FlawFinder {
  std::string operator()(const GroupedQueryAttention& gqa) const {
    if (gqa.window > 0 && gqa.chunk > 0) return "a block has a `window` or a `chunk`, not both";
    return unless_divides(gqa.kv_heads, "key heads", gqa.heads, "query heads");
  }
  std::string operator()(const CompressedAttention& compressed) const {
    if (compressed.indexer && compressed.ratio == 0)
      return "an `indexer` needs a `ratio`, since it chooses among compressed entries";
    return unless_divides(compressed.out_groups, "output groups", compressed.heads, "heads");
  }
  std::string operator()(const Mamba2& mamba) const {
    return unless_divides(mamba.groups, "groups", mamba.heads, "heads");
  }
  std::string operator()(const GatedDelta& delta) const {
    return unless_divides(delta.key_heads, "key heads", delta.value_heads, "value heads");
  }
  std::string operator()(const Experts& moe) const {
    if (moe.top_k > moe.experts)
      return text("`top_k` is {}, but the block has {}", moe.top_k, counted(moe.experts, "expert"));
    if (moe.top_groups > moe.groups)
      return text("`top_groups` is {}, but the block has {}", moe.top_groups, counted(moe.groups, "group"));
    return {};
  }
  template <class Block>
  std::string operator()(const Block& /*block*/) const {
    return {};
  }
};

}  // namespace

bool has_stack(Object& model) { return !model.home->input(model, "stack").none(); }

std::optional<Count> given_size(Object& model, std::string_view name) {
  return model.home->is_given(model, *model.schema->find(name)) ? read_optional<Count>(model, name) : std::nullopt;
}

std::string flaw_of(const ModelBlock& block) { return std::visit(FlawFinder(), block); }

std::vector<ModelBlock> bind_stack(Object& model) {
  const Value written = model.home->input(model, "stack");
  const List& list = *written.list();
  if (list.size() == 0) throw Failure(fault_in(model, "stack", Code::Range, "a `stack` needs at least one block"));
  if (list.size() > 2 * limits::kLayers)
    throw Failure(
        fault_in(model, "stack", Code::Limit, text("a model may have at most {} layers", grouped(limits::kLayers))));
  std::vector<ModelBlock> stack;
  stack.reserve(list.size());
  std::map<const Object*, ModelBlock> bound;
  for (const List::Run& run : list.runs()) {
    Object& object = *run.value.object();
    const auto [entry, added] = bound.try_emplace(&object);
    if (added) {
      entry->second = bind<ModelBlock>(object);
      std::visit(Completer(model, object), entry->second);
      if (const std::string flaw = flaw_of(entry->second); !flaw.empty())
        throw Failure(fault_in(object, {}, Code::Range, flaw));
    }
    if (count_of(bound) > limits::kDistinctBlocks)
      throw Failure(fault_in(model, "stack", Code::Limit,
                             text("a `stack` may have at most {} different blocks", limits::kDistinctBlocks)));
    stack.insert(stack.end(), run.count, entry->second);
  }
  return stack;
}

}  // namespace xhs::inline ir
