// Dynamo's frontend and workers, whose own flags are those of components/src/dynamo. A worker also takes its engine's.
#include "tools/launch/engines.h"

namespace xhs::tools::launch {
namespace {

constexpr std::string_view kVersion = "Dynamo 1.4.0 (commit cdf9267)";
constexpr std::string_view kIndent = "    ";

std::string_view role_of(const Worker& worker) {
  constexpr std::string_view kRoles[] = {"worker", "prefill", "decode"};
  return kRoles[static_cast<int>(worker.phase)];
}

/// Left out, the simulated router favours a replica that holds the prompt's prefix, where prompts have any.
RouterPolicy router_of(const ServingWorkload& workload) {
  const bool has_prefixes = workload.turns > 1 || workload.requests;
  return workload.router.value_or(has_prefixes ? RouterPolicy::CacheAware : RouterPolicy::LeastLoaded);
}

std::string frontend(RouterPolicy router) {
  constexpr Count kIdleConversation = 3600;  // seconds, far above any `think_time`
  CommandLine command("python3 -m dynamo.frontend");
  command.add("--router-mode", router == RouterPolicy::RoundRobin   ? "round-robin"
                               : router == RouterPolicy::CacheAware ? "kv"
                                                                    : "least-loaded");
  if (router == RouterPolicy::Sticky) command.add("--router-session-affinity-ttl-secs", kIdleConversation);
  return command.print(kIndent);
}

std::string start_worker(const Worker& worker, bool publishes_cache, Refusals& refusals) {
  const std::string& engine = worker.software.family();
  const bool separate = worker.phase != Worker::Phase::Both;
  CommandLine command(
      text("python3 -m dynamo.{} {} {}", engine, engine == "sglang" ? "--model-path" : "--model", checkpoint()));
  if (separate) command.add("--disaggregation-mode", role_of(worker));
  if (engine == "trtllm") {
    command.add("--served-model-name", worker.workload.model.name);
    command.add("--extra-engine-args \"$options\"");
    if (publishes_cache) command.add("--publish-kv-events");
    return text("{0}options=$(mktemp)\n{0}cat >\"$options\" <<'END'\n{1}END\n{2}", kIndent,
                trtllm_options(worker, refusals), command.print(kIndent));
  }
  const bool is_vllm = engine == "vllm";
  (is_vllm ? add_vllm_flags : add_sglang_flags)(worker, command, refusals);
  if (separate && is_vllm)
    command.add("--kv-transfer-config", R"({"kv_connector":"NixlConnector","kv_role":"kv_both"})");
  if (separate && !is_vllm) command.add("--disaggregation-transfer-backend", "nixl");
  if (publishes_cache)
    command.add("--kv-events-config",
                is_vllm ? R"({"publisher":"zmq","enable_kv_cache_events":true})" : R"({"publisher":"zmq"})");
  return command.print(kIndent);
}

}  // namespace

std::string for_dynamo(const Deployment& deployment) {
  Refusals refusals = deployment.refusals("Dynamo");
  const std::string& engine = deployment.workers.back().software.family();
  const bool known = engine == "vllm" || engine == "sglang" || engine == "trtllm";
  refusals.add_if(!known, text("has no worker for the software `{}`", engine),
                  "set `software` to `vllm`, `sglang` or `trtllm`");
  refusals.add_if(deployment.workers.front().software.family() != engine, "hands caches only between equal engines",
                  "give both pools one `software`");
  if (!known) refusals.raise();

  const RouterPolicy router = router_of(deployment.workload);
  std::vector<std::string> heading = deployment.heading(text("{} with {}", kVersion,
                                                             engine == "vllm"     ? kVllmVersion
                                                             : engine == "sglang" ? kSglangVersion
                                                                                  : kTrtllmVersion));
  heading.emplace_back("Run it with a role, and the checkpoint in MODEL. Further arguments add ports and nodes.");
  heading.emplace_back("  frontend: once.");
  std::vector<std::string> roles = {"frontend"};
  std::string cases = text("  frontend)\n{}{};;\n", frontend(router), kIndent);
  for (const Worker& worker : deployment.workers) {
    const bool publishes_cache = router == RouterPolicy::CacheAware && worker.phase != Worker::Phase::Decode;
    roles.emplace_back(role_of(worker));
    heading.push_back(text("  {}: {}", role_of(worker), worker.describe()));
    cases += text("  {})\n{}{};;\n", role_of(worker), start_worker(worker, publishes_cache, refusals), kIndent);
  }
  refusals.raise();
  return text(
      "#!/bin/sh\n{}role={}\nshift\ncase $role in\n{}  *)\n{}echo \"the role is {}\" >&2\n{}exit 2\n{};;\nesac\n",
      comments(heading), asked("1", "name a role"), cases, kIndent, join(roles, ", ", " or "), kIndent, kIndent);
}

}  // namespace xhs::tools::launch
