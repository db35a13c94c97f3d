// Fields that their kind has, but that nothing reads where they stand.
#include "ir/space/bind.h"
#include "ir/space/fields.h"
#include "ir/space/model_fields.h"
#include "ir/support/text.h"
#include "passes/binding/idle_inputs.h"

namespace xhs::passes {
namespace {

using Names = std::initializer_list<std::string_view>;

class IdleFields {
 public:
  IdleFields(Binding& binding, Diagnostics& diagnostics) : binding_(binding), diagnostics_(diagnostics) {}

  void check(Object& instance) {
    const Kind kind = instance.kind();
    if (kind == Kind::Accelerator && !factorises())
      warn(instance, {"cores"},
           "an accelerator's speed follows from its `flops` and its `memory`, but for `sparse_lu`");
    if (kind == Kind::Nic) warn(instance, {"in_network_reduce"}, "only switches sum");
    if (among(kind, kProcessors)) check_own_memory(instance);
    if (!is_container(instance)) return;
    if (kind <= Kind::Rack) {
      warn(instance, {"racks_per_row", "rack_pitch", "row_pitch", "network_rack"},
           "only a pod or a cluster has a floor");
    }
    check_terms(instance);
  }

  /// A figure that is inherited may be of use to the model that has it, so only its own count.
  void check_model(Object& instance) {
    const Model model = bind_model(instance);
    if (!model.stack.empty()) return;
    const auto warn_of_own = [&](std::string_view name, const std::string& why) {
      if (instance.home->find(instance, name, &instance).layer == &instance) warn(instance, {name}, why);
    };
    if (model.latent) {
      for (const char* name : {"kv_heads", "head_dim"}) warn_of_own(name, "its `latent_attention` has those sizes");
    }
    const bool experts_have_own_width = instance.home->is_given(instance, *instance.schema->find("expert_ffn"));
    if (model.experts > 0 && model.dense_layers == 0 && experts_have_own_width)
      warn_of_own("ffn", "all its layers have experts, whose width is `expert_ffn`");
  }

 private:
  bool factorises() const {
    return std::ranges::any_of(binding_.space().portfolio, [](const Global* workload) {
      return workload->type.schema == nullptr || workload->type.schema->name == SparseLuWorkload::kName;
    });
  }

  void check_terms(Object& container) {
    const Part& part = bind_part(container);
    if (part.rent) {
      warn(container,
           {"energy_price", "facility_cost", "facility_lifetime", "facility_rent", "support", "cost_of_capital",
            "residual_value", "water_price"},
           "its `rent` covers that");
    }
    if (&container == binding_.system()) {
      const auto anywhere = [&](auto member) {
        return std::ranges::any_of(occurrences(part),
                                   [&](const Occurrence& own) { return (own.part->*member).value > 0; });
      };
      if (!anywhere(&Part::facility_cost)) warn(container, {"facility_lifetime"}, "there is no `facility_cost`");
      if (!anywhere(&Part::water_use)) warn(container, {"water_price"}, "there is no `water_use`");
    }
    if (!part.power && !part.cost) return;
    for (Object* inner : instances_in(container)) {
      if (inner == &container || !is_container(*inner)) continue;
      if (part.power) {
        warn(*inner,
             {"pue", "energy_price", "carbon_intensity", "facility_cost", "facility_rent", "water_use", "water_price"},
             text("the `power` of `{}` is a quote, which does not say how much of it is drawn here", container.name()));
      }
      if (part.cost) {
        warn(*inner, {"support", "residual_value"},
             text("the `cost` of `{}` is a quote, which does not say how much of it is spent here", container.name()));
      }
    }
  }

  void check_own_memory(Object& processor) {
    const std::optional<Object*> memory = read_optional<Object*>(processor, "memory");
    const bool from_stacks = processor.kind() == Kind::Accelerator && !bind_part(processor).dies.empty();
    if (!memory || from_stacks || llvm::is_contained(instances_in(*binding_.system()), *memory)) return;
    warn(**memory, {"cost", "power", "weight", "mtbf", "height", "cooling"},
         text("the figures of `{}` are taken to include its own memory", processor.name()),
         "add it to the processor's, as in `cost = 1000 USD + memory.cost`");
    if (processor.kind() == Kind::Accelerator && !factorises())
      warn(**memory, {"latency"}, "a kernel's wait for its first byte is in its calibration's `kernel_overhead`");
  }

  /// Where a user's file sets the field; nowhere if none does.
  static Location place_of_setting(Object& instance, std::string_view name) {
    if (const Definition definition = instance.home->find(instance, name, &instance)) return definition.member->at;
    const Object* bare = &instance;
    while (bare->base != nullptr) bare = bare->base;
    const auto position = static_cast<std::size_t>(instance.schema->find(name) - instance.schema->fields.data());
    return position < bare->arguments.size() && bare->arguments[position] ? bare->at : Location{};
  }

  bool is_read(const Object& instance, std::string_view name) const {
    return std::ranges::any_of(binding_.space().expressions, [&](const Expr& expr) {
      if (expr.name != name) return false;
      if (expr.op == Op::Member) return expr.body->schema == nullptr || expr.body->schema->kind == instance.kind();
      if (expr.op != Op::Field) return false;
      const Type& owner = expr.operands[0]->type;
      return !owner.is(Type::Tag::Object) || among(instance.kind(), owner.kinds);
    });
  }

  void warn(Object& instance, Names names, const std::string& why, const std::string& help = {}) {
    for (const std::string_view name : names) {
      const Location at = place_of_setting(instance, name);
      if (!at.users() || is_read(instance, name)) continue;
      diagnostics_.add(
          {Code::NoEffect, at, text("the `{}` of `{}` changes nothing, since {}", name, instance.name(), why), help});
    }
  }

  Binding& binding_;
  Diagnostics& diagnostics_;
};

}  // namespace

void warn_of_idle_fields(Binding& binding, Diagnostics& diagnostics) {
  IdleFields fields(binding, diagnostics);
  for (Object* instance : instances_in(*binding.system())) fields.check(*instance);
}

void warn_of_idle_figures(Binding& binding, Object& model, Diagnostics& diagnostics) {
  IdleFields(binding, diagnostics).check_model(model);
}

}  // namespace xhs::passes
