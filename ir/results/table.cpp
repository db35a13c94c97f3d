#include "ir/results/table.h"

#include "ir/results/plans.h"

namespace xhs::inline ir {

const Fields& fields_of(Of<Pricing> /*tag*/);
const Fields& fields_of(Of<Evidence> /*tag*/);
const Fields& fields_of(Of<TrainingMemory> /*tag*/);
const Fields& fields_of(Of<ServingMemory> /*tag*/);
const Fields& fields_of(Of<ServingPrecision> /*tag*/);
const Fields& fields_of(Of<ScheduledTask> /*tag*/);

template <>
struct Codec<Interval> {
  static Type type() { return Type::of(Type::Tag::Any); }
  static Interval read(const Value& value, const FieldSource& source) {
    const std::vector<double> bounds = Codec<std::vector<double>>::read(value, source);
    return {bounds.front(), bounds.back()};
  }
  static Value write(const Interval& interval) {
    return Codec<std::vector<double>>::write({interval.low, interval.high});
  }
};

namespace {

/// Expressions can read a `result`. A `detail` explains the results, and is only printed.
template <class R>
struct ResultRows {
  template <class Member>
  Field result(Member member, std::string_view name, std::string_view doc) const {
    return row(member, name, doc).is(Role::Result);
  }
  template <class Member>
  Field detail(Member member, std::string_view name, std::string_view doc) const {
    return row(member, name, doc).is(Role::Detail);
  }

  Field time() const { return result(&R::time, "time", "Time for the whole workload."); }
  Field energy() const {
    return result(&R::energy, "energy", "Simulated draw over that time, without cooling.").or_none();
  }
  Field devices_used() const { return result(&R::devices_used, "devices_used", "Devices that take part."); }
  Field exposed() const {
    return result(&R::exposed_communication, "exposed_communication",
                  "Communication that no compute hides, in a step, a collective or a trace.");
  }
  Field peak_memory(std::string_view doc = "The most that any device holds.") const {
    return result(&R::peak_memory, "peak_memory", doc);
  }
  Field peak_draw() const {
    return result(&R::peak_draw, "peak_draw", "The most that it draws in any window of a daily curve.").added_later();
  }
  Field mean_draw() const { return result(&R::mean_draw, "mean_draw", "And the mean over them.").added_later(); }
  Field flops() const { return result(&R::flops, "flops", "Arithmetic done."); }
  Field flop_rate() const { return result(&R::flop_rate, "flop_rate", "Arithmetic over `time`."); }
  Field plan() const { return detail(&R::plan, "plan", "The plan that was chosen."); }
  Field plans_priced() const { return detail(&R::plans_priced, "plans_priced", "Plans that the search priced."); }
  Field algorithms() const { return detail(&R::algorithms, "algorithms", "What carried out each collective."); }
  Field limit() const { return detail(&R::limit, "limit", "What holds it back."); }
  Field memory() const { return detail(&R::memory, "memory", "What the fullest device holds."); }

  Fields telemetry() const {
    return {
        detail(&R::breakdown, "breakdown", "What the time went to."),
        detail(&R::utilisation, "utilisation", "The busy share of the processors and of each fabric's busiest link."),
        detail(&R::pricing, "calibration", "What priced it, and its errors on such runs left out of the fit."),
        detail(&R::interval, "interval",
               "For each headline result, what should hold the true value four times in five."),
        detail(&R::evidence, "evidence", "How near it lies to measured runs: a `grade`, and its `reasons`."),
        result(&R::slowdown, "slowdown", "In a `together`: its time over that of running alone on the same devices.")
            .added_later(),
        detail(&R::contended_link, "contended_link", "The links that slow it most there, and whom it meets on them.")
            .added_later(),
        detail(&R::transport, "transport", "What its traffic between domains was taken to cross."),
        detail(&R::critical_path, "critical_path", "The chain of work that decided the time, by activity and fabric.")};
  }

  Fields graph() const {
    return Fields{
               time(),
               energy(),
               devices_used(),
               result(&R::lower_bound, "lower_bound", "No schedule is shorter."),
               result(&R::longest_chain, "longest_chain",
                      "The longest path, with each task on its best device and nothing sent."),
               result(&R::task_count, "task_count", "Tasks that were mapped."),
               detail(&R::transfer_count, "transfer_count", "Outputs that went to another device."),
               detail(&R::bytes_sent, "bytes_sent", "Their size."),
               peak_memory(),
               exposed(),
               plan(),
               detail(&R::critical_path_by_device, "critical_path_by_device",
                      "Its tasks' time on each kind of device."),
           } +
           telemetry();
  }

  Rows<R> row;
};

template <class Memory>
ByName<Bytes> sizes_in(const Memory& memory) {
  return Codec<ByName<Bytes>>::read(to_map(memory), {});
}

template <class R>
const Fields& rows_of(const R& /*results*/) {
  return fields_of(Of<R>{});
}

template <std::size_t Index = 0>
AnyResults empty_results(std::size_t alternative) {
  if constexpr (Index + 1 < std::variant_size_v<AnyResults>) {
    if (alternative != Index) return empty_results<Index + 1>(alternative);
  }
  return AnyResults(std::in_place_index<Index>);
}

}  // namespace

const Fields& fields_of(Of<Evidence> /*tag*/) {
  static const Rows<Evidence> row;
  static const Fields fields = {row(&Evidence::grade, "grade"), row(&Evidence::reasons, "reasons")};
  return fields;
}

const Fields& fields_of(Of<Pricing> /*tag*/) {
  using E = Pricing;
  static const Rows<E> row;
  static const Fields fields = {row(&E::calibration, "name"),
                                row(&E::generic, "generic"),
                                row(&E::error, "error").or_none(),
                                row(&E::gemm_error, "gemm_error").or_none(),
                                row(&E::collective_error, "collective_error").or_none(),
                                row(&E::software, "software"),
                                row(&E::memory_error, "memory_error").or_none()};
  return fields;
}

const Fields& fields_of(Of<TrainingMemory> /*tag*/) {
  using M = TrainingMemory;
  static const Rows<M> row;
  static const Fields fields = {row(&M::weights, "weights"),
                                row(&M::gradients, "gradients"),
                                row(&M::optimizer, "optimizer"),
                                row(&M::activations, "activations"),
                                row(&M::logits, "logits"),
                                row(&M::buffers, "buffers"),
                                row(&M::fragmentation, "fragmentation")};
  return fields;
}

const Fields& fields_of(Of<TrainingResults> /*tag*/) {
  using R = TrainingResults;
  static const ResultRows<R> rows;
  static const Fields fields =
      Fields{
          rows.result(&R::step_time, "step_time", "Time for one step."),
          rows.result(&R::tokens_per_s, "tokens_per_s", "Tokens a second."),
          rows.result(&R::mfu, "mfu",
                      "Model FLOPs, causal and without recomputation, over the peak of the devices used."),
          rows.peak_memory(),
          rows.time(),
          rows.energy(),
          rows.devices_used(),
          rows.exposed(),
          rows.result(&R::goodput, "goodput", "The useful share of `time_to_train`."),
          rows.result(&R::time_to_train, "time_to_train", "`time` with failures, repairs, restarts and checkpoints."),
          rows.plan(),
          rows.result(&R::checkpoint_interval, "checkpoint_interval",
                      "The best time between checkpoints, if any part can fail."),
          rows.result(&R::checkpoint_time, "checkpoint_time", "And the time to write one.").added_later(),
          rows.result(&R::availability, "availability",
                      "The share of time in which its idle devices can stand in for all that are in repair.")
              .added_later(),
          rows.plans_priced(),
          rows.detail(&R::estimated_step_time, "estimated_step_time", "What the estimator gave the chosen plan."),
          rows.memory(),
          rows.algorithms(),
          rows.detail(&R::stage_layers, "stage_layers", "The layers on each pipeline stage."),
          rows.detail(&R::devices_idle, "devices_idle", "Working devices that the plan leaves out."),
          rows.detail(&R::plan_written, "plan_written", "Whether the spec narrows the search with a `plan`."),
      } +
      rows.telemetry();
  return fields;
}

const Fields& fields_of(Of<ServingMemory> /*tag*/) {
  using M = ServingMemory;
  static const Rows<M> row;
  static const Fields fields = {row(&M::weights, "weights"), row(&M::workspace, "workspace"),
                                row(&M::kv_cache, "kv_cache")};
  return fields;
}

const Fields& fields_of(Of<CurvePoint> /*tag*/) {
  using P = CurvePoint;
  static const Rows<P> row;
  static const Fields fields = {row(&P::concurrency, "concurrency"),
                                row(&P::tokens_per_s, "tokens_per_s"),
                                row(&P::ttft, "ttft"),
                                row(&P::tpot, "tpot"),
                                row(&P::tpot_p99, "tpot_p99"),
                                row(&P::cost_per_million_tokens, "cost_per_million_tokens").or_none()};
  return fields;
}

const Fields& fields_of(Of<FrontierPoint> /*tag*/) {
  using P = FrontierPoint;
  static const Rows<P> row;
  static const Fields fields = {row(&P::tokens_per_s_per_user, "tokens_per_s_per_user"),
                                row(&P::tokens_per_s_per_device, "tokens_per_s_per_device"),
                                row(&P::concurrency, "concurrency"), row(&P::devices, "devices"),
                                row(&P::plan, "plan")};
  return fields;
}

const Fields& fields_of(Of<PoolResults> /*tag*/) {
  using P = PoolResults;
  static const Rows<P> row;
  static const Fields fields = {row(&P::devices, "devices"),
                                row(&P::tokens_per_s_per_device, "tokens_per_s_per_device"),
                                row(&P::headroom, "headroom")};
  return fields;
}

const Fields& fields_of(Of<ServingPrecision> /*tag*/) {
  using P = ServingPrecision;
  static const Rows<P> row;
  static const Fields fields = {row(&P::weights, "weights"), row(&P::activations, "activations"),
                                row(&P::kv_cache, "kv_cache"), row(&P::state, "state")};
  return fields;
}

const Fields& fields_of(Of<ServingResults> /*tag*/) {
  using R = ServingResults;
  static const ResultRows<R> rows;
  static const Fields fields =
      Fields{
          rows.result(&R::ttft, "ttft", "Mean time to the first token."),
          rows.result(&R::tpot, "tpot", "Mean time for each further token."),
          rows.result(&R::ttft_p99, "ttft_p99", "99th percentile of `ttft`."),
          rows.result(&R::tpot_p99, "tpot_p99", "99th percentile of `tpot`."),
          rows.result(&R::tokens_per_s, "tokens_per_s", "Output tokens a second."),
          rows.result(&R::requests_per_s, "requests_per_s", "Requests carried."),
          rows.result(&R::requests_in_flight, "requests_in_flight", "Their mean number, queued ones included."),
          rows.peak_memory(),
          rows.result(&R::cost_per_million_tokens, "cost_per_million_tokens",
                      "Its share of `tco` over the output tokens of a lifetime.")
              .or_none(),
          rows.result(&R::energy_per_token, "energy_per_token", "Simulated draw over `tokens_per_s`.").or_none(),
          rows.result(&R::prefix_hit_rate, "prefix_hit_rate",
                      "The share of prompts' tokens that were found in a cache."),
          rows.exposed(),
          rows.result(&R::kv_transfer_time, "kv_transfer_time",
                      "Mean time for a cache to go from `prefill` to `decode`."),
          rows.time(),
          rows.energy(),
          rows.devices_used(),
          rows.plan(),
          rows.plans_priced(),
          rows.detail(&R::samples, "samples", "Requests that were measured."),
          rows.detail(&R::warm_up, "warm_up", "Requests before those."),
          rows.detail(&R::preemptions_per_request, "preemptions_per_request", "How often one lost its cache."),
          rows.detail(&R::kv_bytes_per_request, "kv_bytes_per_request", "The cache and the state of a mean prompt."),
          rows.detail(&R::precision, "precision", "The types that it ran in."),
          rows.limit(),
          rows.memory(),
          rows.detail(&R::curve, "curve", "Throughput against latency, from one request a replica to the most."),
          rows.result(&R::ttft_p50, "ttft_p50", "Median of `ttft`.").added_later(),
          rows.result(&R::ttft_p90, "ttft_p90", "Its 90th percentile.").added_later(),
          rows.result(&R::tpot_p50, "tpot_p50", "Median of `tpot`.").added_later(),
          rows.result(&R::tpot_p90, "tpot_p90", "Its 90th percentile.").added_later(),
          rows.result(&R::itl, "itl",
                      "Mean inter-token latency: the gap between two deliveries to one request, over all gaps.")
              .added_later(),
          rows.result(&R::itl_p50, "itl_p50", "Its median.").added_later(),
          rows.result(&R::itl_p90, "itl_p90", "Its 90th percentile.").added_later(),
          rows.result(&R::itl_p99, "itl_p99", "Its 99th.").added_later(),
          rows.result(&R::latency, "latency", "Mean time for a whole request.").added_later(),
          rows.result(&R::latency_p50, "latency_p50", "Its median.").added_later(),
          rows.result(&R::latency_p90, "latency_p90", "Its 90th percentile.").added_later(),
          rows.result(&R::latency_p99, "latency_p99", "Its 99th.").added_later(),
          rows.result(&R::within_limits, "within_limits",
                      "The share of requests within both `max_ttft` and `max_tpot`.")
              .added_later(),
          rows.result(&R::input_tokens_per_s, "input_tokens_per_s", "Tokens of prompts a second, cached ones included.")
              .added_later(),
          rows.result(&R::total_tokens_per_s, "total_tokens_per_s", "Input and output tokens a second.").added_later(),
          rows.result(&R::tokens_per_s_per_device, "tokens_per_s_per_device", "`tokens_per_s` over `devices_used`.")
              .added_later(),
          rows.result(&R::input_tokens_per_s_per_device, "input_tokens_per_s_per_device", "The same for input tokens.")
              .added_later(),
          rows.result(&R::total_tokens_per_s_per_device, "total_tokens_per_s_per_device", "And for both.")
              .added_later(),
          rows.result(&R::tokens_per_s_per_user, "tokens_per_s_per_user", "One over `tpot`.").or_none().added_later(),
          rows.result(&R::cost_per_million_input_tokens, "cost_per_million_input_tokens",
                      "The share of that cost that goes to reading prompts, over their tokens.")
              .or_none()
              .added_later(),
          rows.result(&R::cost_per_million_output_tokens, "cost_per_million_output_tokens",
                      "The rest of it, over the output tokens.")
              .or_none()
              .added_later(),
          rows.detail(&R::headroom, "headroom",
                      "What this plan could carry within its limits over the load that it is given, less 1.")
              .added_later(),
          rows.detail(&R::time_of, "time_of", "What `time` and `energy` are those of.").added_later(),
          rows.detail(&R::pools, "pools",
                      "For `prefill` and `decode`: their devices, their own tokens for each, and their headroom.")
              .added_later(),
          rows.peak_draw(),
          rows.mean_draw(),
          rows.detail(&R::windows, "windows",
                      "For each window of a daily curve: its load, its needs and its latencies.")
              .added_later(),
          rows.detail(&R::plans_simulated, "plans_simulated", "Plans that it simulated.").added_later(),
          rows.detail(&R::frontier, "frontier",
                      "The most tokens for each device at each speed for a user, over all plans, by closed forms.")
              .added_later(),
      } +
      rows.telemetry();
  return fields;
}

const Fields& fields_of(Of<ScheduledTask> /*tag*/) {
  using T = ScheduledTask;
  static const Rows<T> row;
  static const Fields fields = {row(&T::task, "task"), row(&T::device, "device"), row(&T::start, "start"),
                                row(&T::finish, "finish")};
  return fields;
}

const Fields& fields_of(Of<TasksResults> /*tag*/) {
  using R = TasksResults;
  static const ResultRows<R> rows;
  static const Fields fields =
      rows.graph() +
      Fields{rows.result(&R::schedule, "schedule", "Where and when each task ran.").typed(Type::of(Type::Tag::Any)),
             rows.detail(&R::edge_count, "edge_count", "Pairs of tasks that an edge joins."), rows.limit()};
  return fields;
}

const Fields& fields_of(Of<SparseLuResults> /*tag*/) {
  using R = SparseLuResults;
  static const ResultRows<R> rows;
  static const Fields fields =
      rows.graph() + Fields{rows.flops(),
                            rows.flop_rate(),
                            rows.result(&R::fill, "fill", "Entries of L, with the diagonal."),
                            rows.detail(&R::rows, "rows", "Rows of the matrix."),
                            rows.detail(&R::kernels, "kernels", "Calls of each kind of kernel."),
                            rows.limit()};
  return fields;
}

const Fields& fields_of(Of<HpcgResults> /*tag*/) {
  using R = HpcgResults;
  static const ResultRows<R> rows;
  static const Fields fields =
      Fields{
          rows.time(),
          rows.energy(),
          rows.flops(),
          rows.flop_rate(),
          rows.detail(&R::iteration_time, "iteration_time", "Time for one iteration."),
          rows.detail(&R::bytes_read, "bytes_read", "What all ranks read from memory in one."),
          rows.detail(&R::bytes_written, "bytes_written", "What they write."),
          rows.detail(&R::halo_bytes, "halo_bytes", "The most that one rank sends in one."),
          rows.peak_memory(),
          rows.devices_used(),
          rows.plan(),
          rows.detail(&R::shares, "shares", "The share of the grid on each kind of device."),
          rows.exposed(),
          rows.limit(),
      } +
      rows.telemetry();
  return fields;
}

const Fields& fields_of(Of<CgResults> /*tag*/) {
  using R = CgResults;
  static const ResultRows<R> rows;
  static const Fields fields =
      Fields{
          rows.time(),
          rows.energy(),
          rows.flops(),
          rows.flop_rate(),
          rows.result(&R::iteration_time, "iteration_time", "Time for one iteration."),
          rows.detail(&R::rows, "rows", "Rows of the matrix."),
          rows.detail(&R::entries, "entries", "Its entries, with those of its transpose and the whole diagonal."),
          rows.detail(&R::halo_bytes, "halo_bytes", "The most that one rank sends in an iteration."),
          rows.peak_memory(),
          rows.devices_used(),
          rows.plan(),
          rows.exposed(),
          rows.limit(),
      } +
      rows.telemetry();
  return fields;
}

const Fields& fields_of(Of<TraceResults> /*tag*/) {
  using R = TraceResults;
  static const ResultRows<R> rows;
  static const Fields fields = Fields{rows.time(),
                                      rows.energy(),
                                      rows.devices_used(),
                                      rows.result(&R::nodes, "nodes", "Nodes of all ranks."),
                                      rows.peak_memory("The most that one rank's operations in progress hold at once."),
                                      rows.plan(),
                                      rows.exposed(),
                                      rows.algorithms()} +
                               rows.telemetry();
  return fields;
}

const Fields& fields_of(Of<CollectiveResults> /*tag*/) {
  using R = CollectiveResults;
  static const ResultRows<R> rows;
  static const Fields fields = Fields{rows.time(),
                                      rows.energy(),
                                      rows.result(&R::bus_bandwidth, "bus_bandwidth", "As nccl-tests computes it."),
                                      rows.detail(&R::algorithm, "algorithm", "The algorithm that ran."),
                                      rows.devices_used(),
                                      rows.plan(),
                                      rows.exposed()} +
                               rows.telemetry();
  return fields;
}

const Fields& fields_of(Of<KernelResults> /*tag*/) {
  static const ResultRows<KernelResults> rows;
  static const Fields fields = Fields{rows.time(),         rows.energy(), rows.flops(),   rows.flop_rate(),
                                      rows.devices_used(), rows.plan(),   rows.exposed(), rows.limit()} +
                               rows.telemetry();
  return fields;
}

const Fields& fields_of(Of<WindowResults> /*tag*/) {
  using W = WindowResults;
  static const Rows<W> row;
  static const Fields fields = {row(&W::start, "start"),
                                row(&W::requests_per_s, "requests_per_s"),
                                row(&W::devices_needed, "devices_needed"),
                                row(&W::ttft_p99, "ttft_p99"),
                                row(&W::tpot_p99, "tpot_p99"),
                                row(&W::draw, "draw").or_none()};
  return fields;
}

const Fields& fields_of(Of<RlResults> /*tag*/) {
  using R = RlResults;
  static const ResultRows<R> rows;
  static const Fields fields =
      Fields{
          rows.result(&R::step_time, "step_time", "From one batch of rollouts to the next."),
          rows.result(&R::generation_time, "generation_time", "Until the last rollout of a batch has ended."),
          rows.result(&R::scoring_time, "scoring_time", "The forward passes of the policy and the reference model."),
          rows.result(&R::training_time, "training_time", "All updates of a step."),
          rows.result(&R::sync_time, "sync_time",
                      "The new weights' way to the engines, and the moves of the trainer's state that make room."),
          rows.result(&R::tokens_per_s, "tokens_per_s", "Tokens of prompts and answers, over `step_time`."),
          rows.result(&R::tokens_per_s_per_device, "tokens_per_s_per_device", "That over `devices_used`."),
          rows.result(&R::tail_share, "tail_share", "The share of `generation_time` after the mean rollout has ended."),
          rows.time(),
          rows.energy(),
          rows.devices_used(),
          rows.peak_memory(),
          rows.plan(),
          rows.detail(&R::alternatives, "alternatives", "The best step of each placement that was tried."),
      } +
      rows.telemetry();
  return fields;
}

const Fields& fields_of(Of<JobShare> /*tag*/) {
  using S = JobShare;
  static const Rows<S> row;
  static const Fields fields = {row(&S::devices, "devices"),   row(&S::slice, "slice"),
                                row(&S::borrowed, "borrowed"), row(&S::first_device, "first_device"),
                                row(&S::slowdown, "slowdown"), row(&S::contended_link, "contended_link"),
                                row(&S::plan, "plan")};
  return fields;
}

const Fields& fields_of(Of<TogetherResults> /*tag*/) {
  using R = TogetherResults;
  static const ResultRows<R> rows;
  static const Fields fields =
      Fields{rows.result(&R::time, "time", "That of the longest job that ends; of services alone, the longest `time`."),
             rows.energy(),
             rows.devices_used(),
             rows.peak_draw(),
             rows.mean_draw(),
             rows.plan(),
             rows.detail(&R::shares, "shares", "What each job was given, and how it fared.")} +
      rows.telemetry();
  return fields;
}

Map to_map(const AnyResults& results) {
  return std::visit([](const auto& own) { return write_fields(rows_of(own), &own); }, results);
}

AnyResults results_from(std::size_t alternative, const Value& map) {
  AnyResults results = empty_results(alternative);
  std::visit([&](auto& own) { read_fields(rows_of(own), &own, map); }, results);
  return results;
}

std::optional<Value> result_named(const AnyResults& results, std::string_view name) {
  return std::visit(
      [&](const auto& own) -> std::optional<Value> {
        const auto field = std::ranges::find(rows_of(own), name, &Field::name);
        return field == rows_of(own).end() ? std::nullopt : write_field(*field, &own);
      },
      results);
}

std::string_view overflowing_figure(const AnyResults& results) {
  return std::visit(
      [](const auto& own) -> std::string_view {
        for (const Field& field : rows_of(own)) {
          const Value figure = field.type.numeric() ? write_field(field, &own).value_or(Value()) : Value();
          if (figure.number() != nullptr && !std::isfinite(figure.number()->value)) return field.name;
        }
        return {};
      },
      results);
}

ByName<Bytes> parts_of(const TrainingMemory& memory) { return sizes_in(memory); }
ByName<Bytes> parts_of(const ServingMemory& memory) { return sizes_in(memory); }

}  // namespace xhs::inline ir
