#include "runtime/workloads/training/step.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "ir/support/limits.h"
#include "runtime/simulator/folding.h"
#include "runtime/simulator/precedence.h"
#include "runtime/workloads/training/schedule.h"

namespace xhs::runtime {
namespace {

enum Activity { kCompute, kTensor, kContext, kExpert, kData, kPipeline, kOptimizer, kHost, kActivities };
constexpr std::string_view kActivityNames[] = {
    "compute",       "tensor_parallel",   "context_parallel", "expert_parallel",
    "data_parallel", "pipeline_parallel", "optimizer",        "host"};
constexpr Activity kActivityOfAxis[] = {kTensor, kContext, kExpert, kExpert, kData, kData, kData, kData, kData};
constexpr std::size_t kAxes = std::size(kActivityOfAxis);

/// All that one pass sends over one load, in the part that runs beside compute or in the part that does not.
struct Transfer {
  int load = 0;
  Activity activity = kTensor;
  bool hidden = false;
  Bytes bytes;
  Time delay;
};
using Transfers = std::vector<Transfer>;

void merge(Transfers& into, const Transfer& transfer, double times) {
  if (times <= 0) return;
  auto same = std::ranges::find_if(
      into, [&](const Transfer& other) { return other.load == transfer.load && other.hidden == transfer.hidden; });
  if (same == into.end()) same = into.insert(same, {transfer.load, transfer.activity, transfer.hidden});
  same->bytes += times * transfer.bytes;
  same->delay += times * transfer.delay;
}

struct Worker {
  int kind = 0;
  std::vector<Transfers> forward;  ///< by block
  std::vector<Transfers> backward;
  Transfer sends[2];  ///< to the next stage, and to the one before
  int last = -1;      ///< its latest task
  int before_last_backward = -1;
  int track = 0;
};

/// What one slot does with all the blocks of a chunk.
struct SlotWork {
  Time compute;
  Transfers transfers;
};

/// It finds the plan's routes when it is made, so a copy can schedule another number of micro-batches without that
/// work.
class StepBuilder {
 public:
  StepBuilder(Estimator& estimator, const Plan& plan, Links links)
      : estimator_(estimator), placement_(estimator.placement()), plan_(plan) {
    estimator.step_time(plan);
    for (Count stage = 0; stage < plan.pp; ++stage) stages_.push_back(estimator.holdings(plan, stage));
    width_ = plan.zero >= 2 ? plan.stage_width() : std::lcm(plan.replica_width(), plan.ep * plan.etp);
    graph_.activities.assign(std::begin(kActivityNames), std::end(kActivityNames));
    graph_.labels = {"forward", "backward", "weight gradient"};
    for (Count p = 0; p < plan.stage_width() / width_; ++p) add_pipeline(p);
    add_stage_ends();
    add_links(graph_, placement_.machine().network(), estimator_.links());
    if (links == Links::Shared) whole_ = {graph_.loads, graph_.links};
    drop_slack_links(graph_.loads, graph_.links);
    for (Load& load : graph_.loads) load.shrink_to_fit();
  }

  /// Once, before any of those below.
  void schedule_micro_batches(Count count, bool folded) {
    if (real(count) * real(plan_.vp * plan_.pp) > real(limits::kSimulatedTasks))
      fail(Code::Limit, {}, text("one simulation may have at most {} tasks", grouped(limits::kSimulatedTasks)));
    micro_batches_ = count;
    lay_out(folded);
    add_tasks();
  }

  Time least_time() const { return least_makespan(graph_); }

  Step step() && {
    summarise(run());
    graph_ = {};
    return std::move(step_);
  }

  Timeline timeline() && {
    Replay replayed = run();
    return {std::move(graph_), std::move(replayed)};
  }

 private:
  /// The classes of pipelines, and the tracks.
  void lay_out(bool folded) {
    const Count count = count_of(pipelines_);
    leader_.resize(actors_.size());
    std::iota(leader_.begin(), leader_.end(), 0);
    if (folded) leader_ = fold(actors_, graph_.loads, graph_.links, most_classes());
    if (whole_) {
      gather_loads(actors_, leader_, *whole_);
      graph_.whole = std::make_shared<const WholeRoutes>(std::move(*whole_));
    }
    for (Count stage = 0; stage < plan_.pp; ++stage) {
      graph_.tracks.push_back(text("stage {}, weights and gradients", stage));
      graph_.tracks.push_back(text("stage {}, weights and gradients, overlapped", stage));
    }
    for (Count p = 0; p < count; ++p) {
      if (actors_[p].program != actors_[leader_[p]].program) wait_for(pipelines_[leader_[p]], pipelines_[p]);
      if (leader_[p] != p) continue;
      simulated_.push_back(p);
      for (Count stage = 0; stage < plan_.pp; ++stage) {
        pipelines_[p][stage].track = static_cast<int>(graph_.tracks.size());
        for (const char* lane : {"", ", overlapped", ", sends"})
          graph_.tracks.push_back(text("pipeline {}, stage {}{}", p, stage, lane));
      }
    }
  }

  void add_tasks() {
    std::vector<int> gathered;  // by stage: the weights have arrived
    for (Count stage = 0; stage < plan_.pp; ++stage) {
      gathered.push_back(transfer(gathers_[stage], false, 1, -1, static_cast<int>(2 * stage)));
      for (const Count p : simulated_) pipelines_[p][stage].last = gathered.back();
    }
    reserve_tasks();
    for (const Count p : simulated_) schedule(p);
    for (Count stage = 0; stage < plan_.pp; ++stage) finish_stage(stage, gathered[stage]);
  }

  Replay run() const {
    Replay replayed = replay(graph_);
    if (!replayed.complete) throw std::logic_error("a pipeline schedule deadlocked");
    return replayed;
  }

  /// Of pipelines, with the ends of the stages as one more. Faults in different pipelines must not add up, so a machine
  /// that has any is folded only exactly.
  Count most_classes() {
    constexpr Count kMostPasses = 16'384;
    constexpr Count kFewClasses = 3;
    if (placement_.machine().network().has_faults()) return std::numeric_limits<Count>::max();
    return 1 + std::max(kFewClasses, kMostPasses / (micro_batches_ * plan_.vp * plan_.pp));
  }

  /// Gives the transfers of a pipeline the larger sizes and delays of another with the same outline.
  static void wait_for(std::vector<Worker>& pipeline, const std::vector<Worker>& other) {
    const auto widen = [](Transfer& own, const Transfer& theirs) {
      own.bytes = std::max(own.bytes, theirs.bytes);
      own.delay = std::max(own.delay, theirs.delay);
    };
    for (auto [worker, peer] : llvm::zip(pipeline, other)) {
      for (const auto pass : {&Worker::forward, &Worker::backward}) {
        for (auto [own, theirs] : llvm::zip(worker.*pass, peer.*pass)) {
          for (auto [transfer, like] : llvm::zip(own, theirs)) widen(transfer, like);
        }
      }
      for (auto [send, like] : llvm::zip(worker.sends, peer.sends)) widen(send, like);
    }
  }

  int add_load(const Traffic& traffic) {
    actors_.back().loads.push_back(static_cast<int>(graph_.loads.size()));
    graph_.loads.push_back(traffic.load);
    return actors_.back().loads.back();
  }

  void note(const Transfer& transfer) {
    Actor& actor = actors_.back();
    note(mix(transfer.load - actor.loads.front(), transfer.hidden ? 1 : 0));
    actor.program = mix_rounded(mix_rounded(actor.program, transfer.bytes.value), transfer.delay.value);
  }

  void note(Hash shape) {
    actors_.back().program = mix(actors_.back().program, shape);
    actors_.back().outline = mix(actors_.back().outline, shape);
  }

  /// The exchanges of some passes among `count` places of a stage, as transfers of the latest actor.
  void add_transfers(llvm::ArrayRef<std::pair<const TimedPass*, Transfers*>> passes, Count stage, Count first,
                     Count count) {
    std::optional<Communicator> communicators[kAxes];
    llvm::SmallDenseMap<const Traffic*, int> loads;
    for (const auto& [pass, transfers] : passes) {
      for (const Exchange& exchange : pass->exchanges) {
        const ops::Collective& collective = exchange.collective;
        const auto axis = static_cast<int>(collective.axis);
        std::optional<Communicator>& communicator = communicators[axis];
        if (!communicator)
          communicator.emplace(placement_.machine().builder(),
                               placement_.groups(plan_, collective.axis, stage, first, count));
        Phases phases;
        const Algorithm algorithm =
            communicator->price(collective.kind, collective.size, estimator_.links(), Algorithm::Fastest, &phases)
                .algorithm;
        if (first == 0 && (stage == 0 || find_named(step_.algorithms, ops::kAxisNames[axis]) == nullptr))
          entry_named(step_.algorithms, ops::kAxisNames[axis]) = algorithm;
        if (!phases.empty()) phases.front().delay += exchange.slower;
        for (const Phase& phase : phases) {
          const auto [load, added] = loads.try_emplace(phase.traffic);
          if (added) load->second = add_load(*phase.traffic);
          for (const bool hidden : {true, false}) {
            merge(*transfers, {load->second, kActivityOfAxis[axis], hidden, phase.bytes, phase.delay},
                  exchange.count * (hidden ? exchange.hidden : 1 - exchange.hidden));
          }
        }
      }
      note(transfers->size());
      for (const Transfer& transfer : *transfers) note(transfer);
    }
  }

  /// Among the devices of the worker whose places start at `first`.
  int slowest_kind(Count stage, Count first) const {
    const auto compute = [&](int kind) {
      return sum_over(stages_[stage].blocks, [&](int block) {
        return estimator_.timed(kind, block).forward.compute + estimator_.timed(kind, block).backward.compute;
      });
    };
    int slowest = placement_.kind_of(plan_.rank(stage, first));
    for (Count place = first + 1; place < first + width_; ++place) {
      const int kind = placement_.kind_of(plan_.rank(stage, place));
      if (kind != slowest && compute(kind) > compute(slowest)) slowest = kind;
    }
    return slowest;
  }

  void add_pipeline(Count p) {
    actors_.emplace_back();
    std::vector<Worker>& workers = pipelines_.emplace_back(plan_.pp);
    TrafficBuilder& builder = placement_.machine().builder();
    const auto device = [&](Count stage, Count place) { return placement_.devices()[plan_.rank(stage, place)]; };
    for (Count stage = 0; stage < plan_.pp; ++stage) {
      Worker& worker = workers[stage];
      worker.kind = slowest_kind(stage, p * width_);
      note(static_cast<Hash>(worker.kind));
      const passes::Mix& blocks = stages_[stage].blocks;
      worker.forward.resize(blocks.size());
      worker.backward.resize(blocks.size());
      llvm::SmallVector<std::pair<const TimedPass*, Transfers*>, 12> both_ways;
      for (int block = 0; block < count_of(blocks); ++block) {
        if (blocks[block] == 0) continue;
        const TimedBlock& timed = estimator_.timed(worker.kind, block);
        both_ways.emplace_back(&timed.forward, &worker.forward[block]);
        both_ways.emplace_back(&timed.backward, &worker.backward[block]);
      }
      add_transfers(both_ways, stage, p * width_, width_);
      for (const int back : {0, 1}) {
        const Count other = stage + (back != 0 ? -1 : 1);
        if (plan_.vp == 1 && (other < 0 || other == plan_.pp)) continue;
        for (Count place = p * width_; place < (p + 1) * width_; ++place)
          builder.send(device(stage, place), device((other + plan_.pp) % plan_.pp, place), 1);
        const Traffic traffic = builder.finish();
        const Phase phase = boundary_phase(traffic, estimator_.boundary().size, estimator_.links());
        note(worker.sends[back] = {add_load(traffic), kPipeline, false, phase.bytes, phase.delay});
      }
    }
  }

  /// What a whole stage exchanges once in a step belongs to no pipeline, so it is an actor that nothing is like.
  void add_stage_ends() {
    actors_.push_back({.program = 1, .outline = 1});
    gathers_.resize(plan_.pp);
    reductions_.resize(plan_.pp);
    for (Count stage = 0; stage < plan_.pp; ++stage) {
      const StageEnd& end = ends_.emplace_back(estimator_.stage_end(plan_, stages_[stage]));
      add_transfers({{&end.gather, &gathers_[stage]}, {&end.reduce, &reductions_[stage]}}, stage, 0,
                    plan_.stage_width());
    }
  }

  /// Chains the hidden or the exposed transfers after a task, and returns the last. Hidden ones show on the next track.
  int transfer(const Transfers& transfers, bool hidden, double times, int after, int track) {
    for (const Transfer& t : transfers) {
      if (t.hidden != hidden || times == 0) continue;
      after = graph_.add({.duration = times * t.delay,
                          .bytes = times * t.bytes,
                          .load = t.load,
                          .activity = t.activity,
                          .track = track + (hidden ? 1 : 0)},
                         {after});
    }
    return after;
  }

  /// A pass is its transfers, its compute, two joins and the two parts of a send.
  void reserve_tasks() {
    Count each_round = 0;
    for (const Count p : simulated_) {
      for (const Worker& worker : pipelines_[p])
        each_round += count_of(worker.forward.back()) + count_of(worker.backward.back()) + 12;
    }
    const Count tasks = std::min(limits::kSimulatedTasks, each_round * (micro_batches_ * plan_.vp + 1));
    graph_.tasks.reserve(tasks);
    graph_.edges.reserve(tasks + tasks / 2);
  }

  void schedule(Count p) {
    const Count chunk_count = chunks_per_stage(plan_);
    const auto index = [&](Count stage, const Slot& slot) {
      return ((stage * 2 + (slot.kind == Slot::Kind::Forward ? 0 : 1)) * chunk_count + slot.chunk) * micro_batches_ +
             slot.micro_batch;
    };
    std::vector<int> starts(plan_.pp * 2 * chunk_count * micro_batches_, -1);
    std::vector<std::pair<int, Count>> deliveries;
    for (Count stage = 0; stage < plan_.pp; ++stage) {
      Worker& worker = pipelines_[p][stage];
      const std::vector<std::array<SlotWork, 3>> chunks = chunks_of(worker, stage);
      Count backwards_left = micro_batches_ * plan_.vp;
      for (const Slot& slot : stage_schedule(plan_, micro_batches_, stage)) {
        const bool forward = slot.kind == Slot::Kind::Forward;
        const int start = add_slot(worker, chunks[slot.chunk][static_cast<int>(slot.kind)], slot.kind);
        if (slot.kind == Slot::Kind::WeightGradient) continue;
        starts[index(stage, slot)] = start;
        // Gradients are complete, and can start to leave, as the last micro-batches go backward.
        if (!forward && backwards_left-- == chunks_beside_replica_traffic(plan_, micro_batches_))
          worker.before_last_backward = start;
        const std::optional<StageSlot> next = neighbour(plan_, stage, slot, forward ? 1 : -1);
        if (!next) continue;
        deliveries.emplace_back(send(worker, worker.sends[forward != slot.mirrored(plan_) ? 0 : 1]),
                                index(next->stage, next->slot));
      }
    }
    for (const auto& [sent, receiver] : deliveries) graph_.wait(starts[receiver], sent);
  }

  /// By chunk, then by the kind of slot.
  std::vector<std::array<SlotWork, 3>> chunks_of(const Worker& worker, Count stage) const {
    std::vector<std::array<SlotWork, 3>> chunks(chunks_per_stage(plan_));
    for (int chunk = 0; chunk < count_of(chunks); ++chunk) {
      const passes::Mix blocks =
          passes::mix_of(estimator_.job().stack, estimator_.stages().cut, Slot{.chunk = chunk}.place(plan_, stage));
      for (const Slot::Kind slot : {Slot::Kind::Forward, Slot::Kind::Backward, Slot::Kind::WeightGradient}) {
        SlotWork& work = chunks[chunk][static_cast<int>(slot)];
        work.compute =
            sum_over(blocks, [&](int block) { return slot_compute(estimator_, plan_, worker.kind, block, slot); });
        if (slot == Slot::Kind::WeightGradient) continue;
        const std::vector<Transfers>& by_block = slot == Slot::Kind::Forward ? worker.forward : worker.backward;
        for (int block = 0; block < count_of(blocks); ++block) {
          for (const Transfer& transfer : by_block[block]) merge(work.transfers, transfer, real(blocks[block]));
        }
      }
    }
    return chunks;
  }

  /// Returns a task that all of the slot waits for.
  int add_slot(Worker& worker, const SlotWork& work, Slot::Kind slot) {
    const int start = graph_.add({.track = worker.track}, {worker.last});
    const int compute = graph_.add(
        {.duration = work.compute, .activity = kCompute, .track = worker.track, .label = static_cast<int>(slot)},
        {start});
    const int beside = transfer(work.transfers, true, 1, start, worker.track);
    const int both = beside == start ? compute : graph_.add({.track = worker.track}, {compute, beside});
    worker.last = transfer(work.transfers, false, 1, both, worker.track);
    return start;
  }

  /// The sender waits for the share of a send that its software does not overlap.
  int send(Worker& worker, const Transfer& whole) {
    const double overlap = estimator_.job().software.pp_overlap;
    worker.last = transfer({whole}, false, 1 - overlap, worker.last, worker.track);
    return transfer({whole}, false, overlap, worker.last, worker.track + 2);
  }

  void finish_stage(Count stage, int gathered) {
    const int track = static_cast<int>(2 * stage);
    const int ready = graph_.add({.track = track});
    const int done = graph_.add({.track = track}, {transfer(gathers_[stage], true, 1, gathered, track),
                                                   transfer(reductions_[stage], true, 1, ready, track)});
    for (const Count p : simulated_) {
      Worker& worker = pipelines_[p][stage];
      graph_.wait(ready, worker.before_last_backward);
      graph_.wait(done, graph_.add({.duration = ends_[stage].gather.compute + ends_[stage].reduce.compute,
                                    .activity = kCompute,
                                    .track = worker.track},
                                   {worker.last}));
    }
    const Time overhead = estimator_.job().software.step_overhead;
    const int updated =
        graph_.add({.duration = ends_[stage].optimizer - overhead, .activity = kOptimizer, .track = track},
                   {transfer(reductions_[stage], false, 1, done, track)});
    graph_.add({.duration = overhead, .activity = kHost, .track = track}, {updated});
  }

  void summarise(const Replay& replay) {
    std::vector<std::array<double, kActivities>> spent(graph_.tracks.size());
    for (std::size_t i = 0; i < graph_.tasks.size(); ++i)
      spent[graph_.tasks[i].track][graph_.tasks[i].activity] += replay.spans[i].finish - replay.spans[i].start;
    step_.time = replay.makespan;
    step_.critical_path = critical_path(graph_, replay);
    step_.utilisation = link_utilisation(graph_, replay);
    step_.micro_batches = micro_batches_;
    step_.pipelines = count_of(simulated_);
    step_.busy.resize(plan_.devices());
    const Worker* busiest = nullptr;
    Count its_stage = 0;
    for (Count stage = 0; stage < plan_.pp; ++stage) {
      for (Count place = 0; place < plan_.stage_width(); ++place) {
        const Worker& worker = pipelines_[leader_[place / width_]][stage];
        const double computing = spent[worker.track][kCompute];
        step_.busy[plan_.rank(stage, place)] =
            std::min(1.0, (computing + ends_[stage].optimizer.value) / step_.time.value);
        if (busiest != nullptr && !(computing > spent[busiest->track][kCompute] * (1 + kTolerance))) continue;
        busiest = &worker;
        its_stage = stage;
      }
    }
    Time left = step_.time;
    const double passes = ratio(micro_batches_ * plan_.vp, chunks_per_stage(plan_));  // through each of its blocks
    const auto in_all_passes = [&](auto of) { return passes * sum_over(stages_[its_stage].blocks, of); };
    const Time recompute =
        in_all_passes([&](int block) { return estimator_.blocks().work(busiest->kind, block).recompute; });
    const Time host = in_all_passes([&](int block) {
      const TimedBlock& timed = estimator_.timed(busiest->kind, block);
      return timed.forward.host + timed.backward.host;
    });
    for (int activity = 0; activity < kActivities; ++activity) {
      const Time time{spent[busiest->track][activity] + spent[2 * its_stage][activity]};
      // The compute tasks include both recomputation and waiting for the host.
      Time shown = time;
      if (activity == kCompute) shown -= recompute + host;
      if (activity == kHost) shown += host;
      step_.breakdown.emplace_back(std::string(kActivityNames[activity]), shown);
      if (activity == kCompute) step_.breakdown.emplace_back("recompute", recompute);
      if (activity > kCompute && activity < kOptimizer) step_.exposed_communication += time;
      left -= time;
    }
    step_.breakdown.emplace_back(plan_.pp > 1 ? "pipeline_bubble" : "waiting",
                                 left > step_.time * kTolerance ? left : Time{});
  }

  Estimator& estimator_;
  Placement& placement_;
  const Plan& plan_;
  Step step_;
  TaskGraph graph_;
  std::optional<WholeRoutes> whole_;  ///< if it is to share its links
  std::vector<StageRun> stages_;
  Count width_ = 0;  ///< the places of one worker
  Count micro_batches_ = 0;
  std::vector<std::vector<Worker>> pipelines_;
  std::vector<Actor> actors_;
  std::vector<int> leader_;  ///< by pipeline: the one that stands for it
  std::vector<Count> simulated_;
  std::vector<StageEnd> ends_;
  std::vector<Transfers> gathers_;
  std::vector<Transfers> reductions_;
};

}  // namespace

std::vector<Step> simulate_micro_batches(Estimator& estimator, const Plan& plan, std::span<const Count> counts,
                                         bool fold, llvm::function_ref<bool(std::span<const Time>)> worth_it) {
  std::vector<StepBuilder> builders;
  builders.reserve(counts.size());
  builders.emplace_back(estimator, plan, Links::Own);
  while (builders.size() < counts.size()) builders.push_back(builders.front());
  std::vector<Time> least;
  for (auto [builder, count] : llvm::zip(builders, counts)) {
    builder.schedule_micro_batches(count, fold);
    if (worth_it) least.push_back(builder.least_time());
  }
  std::vector<Step> steps;
  if (worth_it && !worth_it(least)) return steps;
  for (StepBuilder& builder : builders) steps.push_back(std::move(builder).step());
  return steps;
}

Step simulate_micro_batches(Estimator& estimator, const Plan& plan, Count micro_batches, bool fold) {
  return simulate_micro_batches(estimator, plan, {&micro_batches, 1}, fold, nullptr).front();
}

Timeline timeline_of_micro_batches(Estimator& estimator, const Plan& plan, Count micro_batches, Links links) {
  StepBuilder builder(estimator, plan, links);
  builder.schedule_micro_batches(micro_batches, true);
  return std::move(builder).timeline();
}

}  // namespace xhs::runtime
