#include "tools/launch/engines.h"

#include "ir/support/units.h"
#include "runtime/workloads/serving/inputs.h"

namespace xhs::tools::launch {
namespace {

runtime::Device device_named(const Part& system, const std::string& name) {
  const std::vector<Occurrence> all = occurrences(system);
  const auto found = std::ranges::find_if(
      all, [&](const Occurrence& each) { return each.part->is_processor() && each.part->name == name; });
  if (found == all.end())
    fail(Code::Unsupported, {}, "no engine runs a replica whose stages are on different kinds of device",
         "choose one kind with `on`");
  return runtime::device_of(*found->part);
}

/// `fp8`, or `bf16 with experts in mxfp4`.
std::string in_words(const Model& model, const passes::Precision& precision) {
  const Dtype usual = precision.weights[WeightRole::Attention];
  std::vector<std::string> others;
  for (const WeightRole role :
       {WeightRole::Mlp, WeightRole::Experts, WeightRole::SharedExperts, WeightRole::Recurrent}) {
    if (has_role(model, role) && precision.weights[role] != usual)
      others.push_back(text("{} in {}", name_of(role), dtype_name(precision.weights[role])));
  }
  return text("{}{}{}", dtype_name(usual), others.empty() ? "" : " with ", join(others));
}

Worker worker_of(const Deployment& deployment, Worker::Phase phase) {
  const ServingWorkload& workload = deployment.workload;
  const ServingResults& results = deployment.results;
  const bool prefills = phase == Worker::Phase::Prefill;
  const PoolPlan& plan = prefills ? *results.plan.prefill : results.plan.decode;
  const PoolChoices* own = prefills ? &workload.plan.prefill : results.plan.prefill ? &workload.plan.decode : nullptr;
  const runtime::Device device = device_named(deployment.job.system.root, plan.device);
  const runtime::serving::Service service = runtime::serving::service_of(workload, device, &deployment.job.data, own);
  const passes::Precision precision = service.precision_of(service.model);
  const Hosts hosts = hosts_of(deployment.job.system, plan.device);

  Worker worker{.workload = workload,
                .phase = phase,
                .plan = plan,
                .software = service.software,
                .precision = in_words(workload.model, precision),
                .activations = precision.activations,
                .kv_cache = service.kv_cache,
                .context = std::llround(std::ceil(service.lengths.longest)),
                .dispatcher_pinned = workload.plan.dispatcher || (own != nullptr && own->dispatcher),
                .stage_layers = layers_of_chunks(deployment.job.run.programs.at(prefills ? 0 : 1).program),
                .capacity = device.capacity,
                .workspace = prefills ? service.software.workspace : results.memory.workspace};
  // A pool that only decodes has no budget where its batch binds first.
  const Count decoded = worker.requests_per_copy() * (workload.draft_tokens + 1);
  const Count usual = runtime::serving::budget_on(device, service.software, service.software.token_budget);
  worker.token_budget = plan.token_budget.value_or(ceil_div(decoded, usual) * usual);
  if (!prefills) worker.weights = results.memory.weights;
  if (results.plan.offload && results.plan.offload->host) worker.host_cache = hosts.memory_per_device;
  worker.nodes = hosts.devices_each > 0 ? ceil_div(worker.stage_width() * plan.pp, hosts.devices_each) : 0;
  return worker;
}

}  // namespace

Count Worker::context_with(Count spare) const {
  const Count most = workload.model.max_context;
  return most >= context ? std::min(most, context + spare) : context + spare;
}

Worker::Draft Worker::draft() const {
  if (workload.draft_tokens == 0) return Draft::None;
  if (workload.draft_model) return Draft::Model;
  return workload.model.mtp_layers > 0 ? Draft::OwnLayers : Draft::Head;
}

std::string Worker::partition() const {
  std::vector<std::string> counts;
  counts.reserve(stage_layers.size());
  for (const Count layers : stage_layers) counts.push_back(text("{}", layers));
  return join(counts, ",");
}

std::string Worker::describe() const {
  return text("{} of {} x `{}`{}, from a checkpoint of `{}` in {}.", counted(plan.replicas, "replica"),
              stage_width() * plan.pp, plan.device, nodes > 1 ? text(" on {} nodes", nodes) : "", workload.model.name,
              precision);
}

Deployment::Deployment(const PlannedJob& planned)
    : job(planned),
      workload(std::get<ServingWorkload>(planned.workload)),
      results(std::get<ServingResults>(planned.run.results)) {
  if (results.plan.prefill) workers.push_back(worker_of(*this, Worker::Phase::Prefill));
  workers.push_back(worker_of(*this, results.plan.prefill ? Worker::Phase::Decode : Worker::Phase::Both));
}

Refusals Deployment::refusals(std::string tool) const {
  Refusals refusals(std::move(tool), workload);
  const ServingChoices& written = workload.plan;
  const std::optional<Offload>& offload = results.plan.offload;
  refusals.add_if(results.plan.groups.size() > 1,
                  text("takes one plan, and this has {} for different devices or domains", results.plan.groups.size()),
                  "write a workload for each, with `on`");
  refusals.add_if(workload.phase.has_value(), "does not run one `phase` without the other", "leave `phase` out");
  refusals.add_if(offload && !offload->host, text("has no flag to offload to `{}`", offload ? offload->memory : ""),
                  "use `offload = host`");
  refusals.add_if(written.shared_cache, "has no flag for a `shared_cache`", "leave `shared_cache` out");
  refusals.add_if(
      written.offload_cache == true || written.prefill.offload_cache == true || written.decode.offload_cache == true,
      "has no `offload_cache` for running requests", "leave `offload_cache` out");
  for (const Worker& worker : workers) {
    refusals.add_if(worker.plan.attention_on.has_value(), "does not run attention on other devices",
                    "leave `attention_on` out");
    refusals.add_if(worker.plan.offload_weights == true,
                    "has no flag for weights that are read as each layer needs them", "leave `offload_weights` out");
    refusals.add_if(worker.activations != Dtype::Bf16 && worker.activations != Dtype::Fp16,
                    text("does not serve in {}", dtype_name(worker.activations)), "use narrower `weights`");
  }
  return refusals;
}

std::vector<std::string> Deployment::heading(std::string_view version) const {
  return {text("The plan of `{}`, for {}.", job.name, version),
          text("xhsc predicts {} tokens a second, {} to the first and {} for each further one, {}.",
               show(results.tokens_per_s.value), show(results.ttft), show(results.tpot),
               priced_with(workload.software ? workload.software : workload.plan.decode.software))};
}

std::string checkpoint() { return asked("MODEL", "the checkpoint"); }

std::string for_engine(std::string_view engine, const Deployment& deployment) {
  const bool is_vllm = engine == "vllm";
  const bool is_trtllm = engine == "trtllm";
  const Worker& worker = deployment.workers.back();
  Refusals refusals = deployment.refusals(is_trtllm ? "TensorRT-LLM" : is_vllm ? "vLLM" : "SGLang");
  refusals.add_if(deployment.workers.size() > 1, "needs a router between separate pools", "use `--emit dynamo`");
  if (deployment.workers.size() > 1) refusals.raise();

  std::vector<std::string> heading = deployment.heading(is_trtllm ? kTrtllmVersion
                                                        : is_vllm ? kVllmVersion
                                                                  : kSglangVersion);
  heading.push_back("It has " + worker.describe());
  std::string body;
  if (is_trtllm) {
    heading.emplace_back("Start each replica with: trtllm-serve CHECKPOINT --config THIS_FILE");
    body = trtllm_options(worker, refusals);
  } else {
    heading.push_back(text("Run this for each replica, with the checkpoint in MODEL. Its arguments add the port{}.",
                           worker.nodes == 1 ? "" : ", --nnodes, --node-rank and the first node's address"));
    CommandLine command((is_vllm ? "vllm serve " : "python3 -m sglang.launch_server --model-path ") + checkpoint());
    (is_vllm ? add_vllm_flags : add_sglang_flags)(worker, command, refusals);
    body = command.print();
  }
  refusals.raise();
  return (is_trtllm ? "" : "#!/bin/sh\n") + comments(heading) + body;
}

}  // namespace xhs::tools::launch
