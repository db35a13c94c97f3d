#include "runtime/optimizer/farm.h"

#include <mutex>

#include "ir/space/fields.h"
#include "ir/support/text.h"
#include "runtime/evaluation/packing.h"
#include "runtime/optimizer/hardware_graph.h"
#include "runtime/support/parallel.h"

namespace xhs::runtime {
namespace {

Options estimating(Options options) {
  options.fidelity = Fidelity::Estimate;
  return options;
}

List as_list(const std::vector<Value>& values) {
  List list;
  for (const Value& value : values) list.add(List{value});  // so that values within the tolerance stay apart
  return list;
}

std::vector<Value> as_values(const Value& list) {
  std::vector<Value> values = list.list()->values();
  for (Value& value : values) value = Value((*value.list())[0]);
  return values;
}

}  // namespace

Farm::Farm(const Space& space, RunCache& runs, const FarmSettings& settings)
    : space_(space), runs_(runs), estimates_(estimating(runs.options()), runs.store()), settings_(settings) {}

Outcome Farm::evaluate(const Point& point, Depth depth) {
  if (settings_.evaluate) return settings_.evaluate(point, depth);
  Evaluation design(space_, point, depth == Depth::Simulate ? runs_ : estimates_);
  if (depth == Depth::Relaxed) design.relax();
  Outcome outcome = depth == Depth::Check || depth == Depth::Survey ? design.check() : design.simulate();
  if (depth == Depth::Survey && outcome.legal && design.system() != nullptr) outcome.graph = hardware_graph(design);
  return outcome;
}

std::vector<std::optional<Outcome>> Farm::evaluate(std::span<const Point> points, Depth depth) {
  const std::size_t size = settings_.team != nullptr ? settings_.team->size : 1;
  std::vector<std::size_t> own;
  // Each round starts one process later, so that none always gets the same value of the last param.
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (size == 1 || (i + scramble(i / size)) % size == static_cast<std::size_t>(settings_.team->rank))
      own.push_back(i);
  }
  const std::string_view phase = depth == Depth::Simulate   ? "simulating"
                                 : depth >= Depth::Estimate ? "estimating"
                                                            : "checking";
  std::vector<std::optional<Outcome>> outcomes(points.size());
  std::mutex mutex;
  Count done = 0;
  const auto work = [&] {
    in_parallel(own.size(), settings_.jobs, [&](std::size_t i) {
      std::unique_lock lock(mutex);
      stopped_ = stopped_ || (settings_.stop && settings_.stop());
      if (stopped_) return;
      lock.unlock();
      outcomes[own[i]] = evaluate(points[own[i]], depth);
      lock.lock();
      if (settings_.progress) settings_.progress(phase, ++done, count_of(own));
    });
  };
  if (size == 1) {
    work();
    return outcomes;
  }
  // Whatever stops one process must stop all, or they would wait for it.
  Diagnostics faults;
  try {
    attempt(faults, work);
  } catch (const std::exception& error) {
    faults.add({Code::Unsupported, {}, text("rank {} failed: {}", settings_.team->rank, error.what())});
  }
  share(outcomes, points, faults);
  if (faults.failed()) throw Failure(faults.all().front());
  return outcomes;
}

void Farm::share(std::span<std::optional<Outcome>> outcomes, std::span<const Point> points, Diagnostics& faults) {
  List own;
  for (Count i = 0; i < count_of(outcomes); ++i) {
    if (const std::optional<Outcome>& outcome = outcomes[i]) {
      own.add(Map{{"index", i},
                  {"legal", outcome->legal},
                  {"diagnostics", as_value(outcome->diagnostics, space_)},
                  {"params", outcome->params},
                  {"system", outcome->system},
                  {"workloads", outcome->workloads},
                  {"reports", outcome->reports},
                  {"goals", as_list(outcome->goals)},
                  {"early_goals", as_list(outcome->early_goals)},
                  {"graph", outcome->graph}});
    }
  }
  const std::vector<std::string> all = settings_.team->exchange(
      pack(Map{{"stopped", stopped_}, {"faults", as_value(faults, space_)}, {"outcomes", std::move(own)}}));
  for (int rank = 0; rank < settings_.team->size; ++rank) {
    if (rank == settings_.team->rank) continue;
    const Value message = unpack(all[rank]);
    stopped_ |= *message.map()->field("stopped")->boolean();
    faults.add(as_diagnostics(*message.map()->field("faults"), space_));
    for (const Value& item : message.map()->field("outcomes")->list()->values()) {
      const auto field = [&](const char* key) -> const Value& { return *item.map()->field(key); };
      const auto index = convert<Count>(field("index"));
      outcomes[index] = {points[index],
                         *field("legal").boolean(),
                         as_diagnostics(field("diagnostics"), space_),
                         *field("params").map(),
                         *field("system").map(),
                         *field("workloads").map(),
                         *field("reports").map(),
                         as_values(field("goals")),
                         {},
                         as_values(field("early_goals")),
                         *field("graph").list()};
    }
  }
}

}  // namespace xhs::runtime
