// Binding workloads and what their fields name.
#include "ir/space/bind.h"
#include "ir/space/operators.h"
#include "ir/support/limits.h"

namespace xhs::inline ir {
namespace {

/// The alternative that has the name of the instance's schema, with its defaults.
template <class Variant, std::size_t Index = 0>
Variant alternative_for(const Object& instance) {
  if constexpr (Index + 1 < std::variant_size_v<Variant>) {
    if (std::variant_alternative_t<Index, Variant>::kName != instance.schema->name)
      return alternative_for<Variant, Index + 1>(instance);
  }
  return Variant(std::in_place_index<Index>);
}

/// A lone `none` is a choice too.
void complete(TrainingChoices& plan) {
  if (plan.recompute.empty() && is_written({plan, plan.recompute})) plan.recompute = {Recompute::None};
  if (plan.cuda_graphs.empty() && is_written({plan, plan.cuda_graphs})) plan.cuda_graphs = {Graphs::None};
}

void complete(ServingChoices& plan) {
  for (PoolChoices* pool : {&plan.prefill, &plan.decode}) {
    const auto inherit = [&](auto... fields) {
      ((pool->*fields = is_written({*pool, pool->*fields}) ? pool->*fields : plan.*fields), ...);
    };
    using P = PoolChoices;
    inherit(&P::tp, &P::pp, &P::ep, &P::attention_dp, &P::replicas, &P::max_batch, &P::token_budget, &P::most_requests,
            &P::dispatcher, &P::two_batch_overlap, &P::offload_weights, &P::offload_cache);
    if (pool == &plan.prefill) inherit(&P::cp);
    if (pool == &plan.decode) inherit(&P::attention_on);
  }
  if (plan.separate.empty()) plan.separate = {is_written({plan, plan.prefill}) || is_written({plan, plan.decode})};
}

Location place_of(const FieldSource& source) { return place_of(*source.owner, source.field->name); }

}  // namespace

DataFile Codec<DataFile>::read(const Value& value, const FieldSource& source) {
  const Location at = place_of(source);
  if (value.string()->empty()) fail(Code::DataFile, at, text("`{}` names no file", source.field->name));
  return {path_beside(at.file->path(), *value.string()), at};
}

PartSet Codec<PartSet>::read(const Value& value, const FieldSource& source) {
  Evaluator& evaluator = *source.owner->home;
  const Object& system = *evaluator.global(*evaluator.space().system).object();
  if (value.selection() == nullptr && value.object() == &system) return {.whole = true};
  return {.places = bind_places(places_in(system, value, place_of(source)))};
}

OffloadTarget Codec<OffloadTarget>::read(const Value& value, const FieldSource& source) {
  if (value.none()) return {};
  if (value.choice() != nullptr && value.choice()->name == "host") return {.host = true};
  const Selection* selection = value.selection();
  Object* part =
      selection != nullptr && selection->pattern->size > 0 ? first_leaf(*selection->pattern).element : value.object();
  if (part == nullptr || part->kind() != Kind::Memory) {
    fail(Code::Type, place_of(source),
         text("`{}` must be `none`, `host` or a memory part, but this is {}", source.field->name, describe(value)));
  }
  return {.memory = &bind_part(*part)};
}

TokenCount Codec<TokenCount>::read(const Value& value, const FieldSource& /*source*/) {
  Object* written = value.object();
  if (written == nullptr) return {.mean = value.number()->value};
  TokenCount length{named<Distribution>(written->schema->name)};
  read_fields(written->schema->fields, &length, written);
  const Count most = length.most.value_or(limits::kRequestTokens);
  if (length.shape == Distribution::Uniform) length.mean = real(length.least + most) / 2;
  if (length.least > most)
    throw Failure(fault_in(*written, {}, Code::Range, text("`least` is {}, which is more than `most`", length.least)));
  if (length.mean < real(length.least) || length.mean > real(most)) {
    throw Failure(fault_in(
        *written, {}, Code::Range,
        text("lengths from {} to {} cannot have a `mean` of {}", grouped(length.least), grouped(most), length.mean),
        "the mean is that of the lengths as `least` and `most` leave them"));
  }
  return length;
}

std::shared_ptr<const SharedJob> Codec<std::shared_ptr<const SharedJob>>::read(const Value& value,
                                                                               const FieldSource& /*source*/) {
  return std::make_shared<const SharedJob>(bind_workload(*value.object()));
}

std::vector<Object*> jobs_of(Object& workload) {
  std::vector<Object*> jobs;
  if (workload.schema->name != TogetherWorkload::kName) return jobs;
  const auto refuse = [&](Code code, std::string message, std::string help) {
    throw Failure(fault_in(workload, "jobs", code, std::move(message), std::move(help)));
  };
  const auto listed = read<Value>(workload, "jobs");
  for (const List::Run& run : listed.list()->runs()) {
    Object* job = run.value.object();
    if (job->schema->name == TogetherWorkload::kName)
      refuse(Code::Unsupported, text("`{}` is a `together`, so it cannot be a job of one", job->name()),
             "list its jobs here");
    if (run.count > 1 || std::ranges::count(jobs, job) > 0)
      refuse(Code::Duplicate, text("`{}` is listed twice", job->name()),
             text("declare a copy: `workload NAME: {} {{}}`", job->name()));
    jobs.push_back(job);
  }
  if (jobs.empty()) refuse(Code::Range, text("`{}` has no jobs", workload.name()), "");
  return jobs;
}

KernelCall bind_kernel(Object& op) {
  if (op.bound != nullptr) return *static_cast<const KernelCall*>(op.bound.get());
  auto call = alternative_for<KernelCall>(op);
  std::visit([&](auto& own) { read_fields(op.schema->fields, &own, &op); }, call);
  if (auto* attention = std::get_if<AttentionCall>(&call)) {
    if (attention->kv_heads == 0) attention->kv_heads = attention->heads;
    if (attention->heads % attention->kv_heads != 0) {
      throw Failure(
          fault_in(op, {}, Code::Range,
                   text("{} query heads cannot share {} key heads equally", attention->heads, attention->kv_heads)));
    }
  }
  op.bound = std::make_shared<KernelCall>(call);
  return call;
}

const AnyWorkload& bind_workload(Object& workload) {
  if (workload.bound == nullptr) {
    jobs_of(workload);
    auto bound = alternative_for<AnyWorkload>(workload);
    std::visit([&](Declared& own) { bind_declared(workload, own); }, bound);
    if (auto* training = std::get_if<TrainingWorkload>(&bound)) complete(training->plan);
    if (auto* serving = std::get_if<ServingWorkload>(&bound)) complete(serving->plan);
    if (auto* rl = std::get_if<RlWorkload>(&bound)) {
      complete(rl->plan.generation);
      complete(rl->plan.training);
    }
    if (auto* tasks = std::get_if<TasksWorkload>(&bound)) tasks->written = bind_tasks(workload);
    workload.bound = std::make_shared<AnyWorkload>(std::move(bound));
  }
  return *static_cast<const AnyWorkload*>(workload.bound.get());
}

}  // namespace xhs::inline ir
