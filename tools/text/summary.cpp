#include "tools/text/summary.h"

#include <algorithm>

#include "driver/identity.h"
#include "ir/results/table.h"
#include "ir/support/units.h"
#include "tools/text/verdict.h"

namespace xhs::tools {
namespace {

/// Some members of a record, under their names in the table.
template <class Record, class... Members>
ByName<Value> figures(const Record& record, const Members&... members) {
  return {{std::string(row_of(record, members).name), value_of(members)}...};
}

template <class Q>
std::string show_total(const Partial<Q>& total) {
  if (total.missing.empty()) return show(total.known);
  return total.known > Q{} ? text("{} (partial)", show(total.known)) : "unknown";
}

std::string fabrics_table(const ByName<FabricTotals>& fabrics) {
  Table table;
  table.add({"fabric", "topology", "copies", "switches", "cables", "tiers", "diameter", "bisection", "power", "cost"});
  for (const auto& [name, fabric] : fabrics) {
    table.add({name, std::string(name_of(fabric.topology)), show(Value(fabric.copies)),
               show(Value(fabric.switch_count)), show(Value(fabric.cable_count)), show(Value(fabric.tiers)),
               show(Value(fabric.diameter)), show(fabric.bisection_bandwidth), show_total(fabric.power),
               show_total(fabric.cost)});
  }
  return table.draw();
}

std::string totals(const SystemTotals& system) {
  std::vector<std::string> counts;
  for (const auto& [count, noun] : {std::pair(system.accelerator_count, "accelerator"),
                                    {system.cpu_count, "CPU"},
                                    {system.node_count, "node"},
                                    {system.rack_count, "rack"},
                                    {system.switch_count, "switch"},
                                    {system.cable_count, "cable"}}) {
    if (count > 0) counts.push_back(counted(count, noun));
  }
  Table table;
  const auto name = [&](const auto& member) { return std::string(row_of(system, member).name); };
  const auto add_sum = [&](const auto& sum) {
    if (sum.known.value != 0 || !sum.missing.empty()) table.add({name(sum), show_total(sum)});
  };
  add_sum(system.power);
  add_sum(system.cost);
  add_sum(system.tco);
  if (system.device_hours > 0 && system.tco.whole()) add_sum(system.cost_per_device_hour);
  add_sum(system.carbon);
  add_sum(system.water);
  if (system.memory_capacity > Bytes{}) table.add({name(system.memory_capacity), show(system.memory_capacity)});
  if (system.weight > Mass{}) table.add({name(system.weight), show(system.weight)});
  if (system.mtbf) table.add({name(system.mtbf), show(*system.mtbf)});
  const auto lacking = [&](const auto& sum) {
    return sum.missing.empty()
               ? ""
               : text("  The {} is partial: none is given for {}.\n", name(sum), join(sum.missing, ", ", " and "));
  };
  std::vector<std::string> items;
  for (const auto& [item, cost] : largest_first(system.tco_by_item))
    items.push_back(text("{} {:.0f}%", item, 100 * (cost / system.tco.known)));
  const bool has_further_costs = std::ranges::any_of(
      system.tco_by_item, [](const Named<Money>& item) { return item.name != "purchase" && item.name != "energy"; });
  return (counts.empty() ? "" : text("  {}\n", join(counts))) + table.draw() +
         (has_further_costs && system.tco.known > Money{} ? text("  The tco is {}.\n", join(items)) : "") +
         lacking(system.power) + lacking(system.cost) +
         (system.fabrics.empty() ? "" : '\n' + fabrics_table(system.fabrics));
}

/// `compute 81%, recompute 9%`: the largest parts of a whole.
template <class T>
std::string shares(const ByName<T>& parts, T whole) {
  constexpr double kLeast = 0.0005;
  std::vector<std::string> words;
  for (const auto& [name, amount] : largest_first(parts)) {
    if (amount > kLeast * whole) words.push_back(text("{} {:.1f}%", name, 100 * amount / whole));
  }
  return join(words);
}

template <class T>
std::string shares(const ByName<T>& parts) {
  return shares(parts, sum_of(parts));
}

std::string priced_by(const Pricing& pricing) {
  if (pricing.calibration == "none") return "none: peak rates and no overheads";
  std::string words = pricing.generic ? "generic, since the device has no measurements" : pricing.calibration;
  if (pricing.software) words += text("; software {}", *pricing.software);
  if (pricing.error) words += text("; {} mean error on such runs left out of the fit", show_percent(*pricing.error));
  return words;
}

/// Of the results that say most.
std::string intervals(const AnyResults& results) {
  const ByName<Interval>& all = common(results).interval;
  std::vector<std::string_view> shown = {"step_time", "peak_memory", "tokens_per_s", "ttft", "tpot"};
  if (!all.empty() && std::ranges::count(shown, all.front().name) == 0) shown.insert(shown.begin(), all.front().name);
  std::vector<std::string> words;
  for (const std::string_view name : shown) {
    const Interval* interval = find_named(all, name);
    const std::optional<Value> figure = result_named(results, name);
    if (interval == nullptr || !figure || figure->number() == nullptr || interval->high == 0) continue;
    const auto bound = [&](double value) { return show_figure(name, Number{value, figure->number()->dimension}); };
    words.push_back(text("{} {} to {}", name, bound(interval->low), bound(interval->high)));
  }
  return join(words);
}

template <class Point>
std::string table_of(const std::vector<Point>& points) {
  Table table;
  for (const Point& point : points) {
    Table::Row names;
    Table::Row row;
    const Map record = to_map(point);
    for (const auto& [key, value] : record.entries()) {
      names.push_back(show(key));
      row.push_back(show_figure(show(key), value));
    }
    if (table.empty()) table.add(std::move(names));
    table.add(std::move(row));
  }
  return '\n' + table.draw();
}

/// A few of its points, evenly spaced; nothing if all have one plan, which its curve then shows.
std::string frontier(const std::vector<FrontierPoint>& points) {
  constexpr std::size_t kMostShown = 6;
  if (std::ranges::all_of(points, [&](const FrontierPoint& point) { return point.plan == points.front().plan; }))
    return "";
  const std::size_t count = std::min(points.size(), kMostShown);
  std::vector<FrontierPoint> shown;
  shown.reserve(count);
  for (std::size_t place = 0; place < count; ++place)
    shown.push_back(points[place * (points.size() - 1) / (count - 1)]);
  return "\n  The frontier of all plans, estimated and whatever the limits:" + table_of(shown);
}

// The figures that each kind's summary opens with.
ByName<Value> leading(const TrainingResults& r) {
  ByName<Value> all = figures(r, r.step_time, r.tokens_per_s, r.mfu, r.time, r.time_to_train, r.goodput);
  if (r.availability < 1) all.push_back(figures(r, r.availability).front());
  return all;
}
ByName<Value> leading(const ServingResults& r) {
  return figures(r, r.tokens_per_s, r.input_tokens_per_s, r.requests_per_s, r.requests_in_flight,
                 r.cost_per_million_tokens, r.energy_per_token);
}
ByName<Value> leading(const TasksResults& r) { return figures(r, r.time, r.lower_bound, r.task_count); }
ByName<Value> leading(const SparseLuResults& r) {
  return figures(r, r.time, r.lower_bound, r.task_count, r.fill, r.flop_rate);
}
ByName<Value> leading(const HpcgResults& r) { return figures(r, r.time, r.flop_rate); }
ByName<Value> leading(const CgResults& r) { return figures(r, r.time, r.iteration_time, r.flop_rate); }
ByName<Value> leading(const RlResults& r) {
  return figures(r, r.step_time, r.generation_time, r.scoring_time, r.training_time, r.sync_time, r.tokens_per_s,
                 r.time);
}
ByName<Value> leading(const TogetherResults& r) { return figures(r, r.time); }
ByName<Value> leading(const TraceResults& r) { return figures(r, r.time); }
ByName<Value> leading(const CollectiveResults& r) { return figures(r, r.time, r.bus_bandwidth); }
ByName<Value> leading(const KernelResults& r) { return figures(r, r.time, r.flop_rate); }

class WorkloadRows {
 public:
  template <class R>
  WorkloadRows(const runtime::WorkloadOutcome& workload, const R& results) {
    if constexpr (!std::same_as<R, TogetherResults>) add("plan", plan_in_words(*workload.results));
    add(leading(results));
    if constexpr (std::same_as<R, ServingResults>) add_rates(results);
    if (results.exposed_communication) add(figures(results, results.exposed_communication));
    if (results.peak_memory) add(figures(results, results.peak_memory));
    add(figures(results, results.energy, results.devices_used));
    if constexpr (requires { results.peak_draw; }) {
      if (results.peak_draw) add(figures(results, results.peak_draw, results.mean_draw));
    }
    add({{"speedup", value_of(workload.speedup)}});
    if (results.contended_link)
      add("slowdown", text("{:.3g}, on {}", results.slowdown.value_or(1), *results.contended_link));
    if constexpr (std::same_as<R, TogetherResults>) add_shares(results.shares);
    if constexpr (std::same_as<R, RlResults>) {
      for (const auto& [placement, step] : results.alternatives) add(placement, text("{} a step, at best", show(step)));
    }
    if constexpr (std::same_as<R, ServingResults>) {
      add_latencies(results);
      add_precision(results.precision);
    }
    add("", workload.no_speedup.value_or(""));
    add("time went to", shares(results.breakdown));
    add("critical path", shares(results.critical_path));
    if constexpr (std::derived_from<R, GraphResults>) add("by device", shares(results.critical_path_by_device));
    if constexpr (std::same_as<R, HpcgResults>) add("shares", shares(results.shares));
    if constexpr (requires { results.memory; }) add("memory holds", shares(parts_of(results.memory)));
    add("utilisation", shares(results.utilisation, 1.0));
    if constexpr (requires { results.algorithms; }) add_algorithms(results.algorithms);
    add("transport", results.transport.value_or(""));
    add("calibration", priced_by(results.pricing));
    add("80% interval", intervals(results));
    add("evidence", text("{}: {}", name_of(results.evidence.grade), join(results.evidence.reasons, "; ", "; ")));
  }

  std::vector<Table::Row> rows;

 private:
  void add(std::string label, std::string words) {
    if (!words.empty()) rows.push_back({std::move(label), std::move(words)});
  }

  void add(const ByName<Value>& all) {
    for (const auto& [name, value] : all) add(name, show_figure(name, value));
  }

  void add_shares(const ByName<JobShare>& shares) {
    for (const auto& [job, share] : shares) {
      add(job, text("{}{} from {}{}{}", share.slice ? show_percent(*share.slice) + " of " : "",
                    counted(share.devices, "device"), share.first_device,
                    share.borrowed ? text(", and {:.1f} more on average in the troughs", *share.borrowed) : "",
                    share.contended_link ? text("; {:.3g} times slower, on {}", share.slowdown, *share.contended_link)
                                         : ""));
    }
  }

  void add_rates(const ServingResults& r) {
    add("time",
        text("{} for {}", show(r.time), r.time_of == TimeOf::WholeRun ? "the whole run" : "a million output tokens"));
    add("for each device",
        text("{} output tokens, {} in all", show(r.tokens_per_s_per_device), show(r.total_tokens_per_s_per_device)));
    for (const auto& [name, pool] : r.pools) {
      add(name + " pool",
          text("{}, {} {} tokens for each, {:.0f}% headroom", counted(pool.devices, "device"),
               show(pool.tokens_per_s_per_device), name == "prefill" ? "input" : "output", 100 * pool.headroom));
    }
    if (r.cost_per_million_input_tokens && r.cost_per_million_output_tokens)
      add("price of a million", text("{} for input tokens, {} for output tokens",
                                     show(*r.cost_per_million_input_tokens), show(*r.cost_per_million_output_tokens)));
  }

  void add_latencies(const ServingResults& r) {
    const auto add_spread = [&](std::string name, Time mean, Time p50, Time p90, Time p99) {
      if (mean > Time{})
        add(std::move(name), text("{} mean, {} p50, {} p90, {} p99", show(mean), show(p50), show(p90), show(p99)));
    };
    add_spread("ttft", r.ttft, r.ttft_p50, r.ttft_p90, r.ttft_p99);
    add_spread("tpot", r.tpot, r.tpot_p50, r.tpot_p90, r.tpot_p99);
    add_spread("itl", r.itl, r.itl_p50, r.itl_p90, r.itl_p99);
    add_spread("latency", r.latency, r.latency_p50, r.latency_p90, r.latency_p99);
    if (r.within_limits < 1) add("within_limits", text("{:.1f}% of the requests", 100 * r.within_limits));
    add("samples", text("{} requests, after a warm-up of {}", grouped(r.samples), grouped(r.warm_up)));
    if (r.kv_transfer_time > Time{}) add(figures(r, r.kv_transfer_time));
    if (r.prefix_hit_rate > 0) add(figures(r, r.prefix_hit_rate));
    if (r.preemptions_per_request > 0) add(figures(r, r.preemptions_per_request));
  }

  void add_precision(const ServingPrecision& precision) {
    const std::string weights = in_words(precision.weights);
    const std::string products = in_words(precision.activations);
    add("precision", text("weights in {}{}, cache in {}{}", weights,
                          products != weights ? ", multiplied in " + products : "", dtype_name(precision.kv_cache),
                          precision.state ? text(", state in {}", dtype_name(*precision.state)) : ""));
  }

  void add_algorithms(const ByName<Algorithm>& algorithms) {
    std::vector<std::string> words;
    for (const auto& [collective, algorithm] : algorithms)
      words.push_back(text("{} {}", collective, name_of(algorithm)));
    add("algorithms", join(words));
  }
};

}  // namespace

std::vector<Table::Row> workload_rows(const runtime::WorkloadOutcome& workload) {
  return std::visit([&](const auto& own) { return WorkloadRows(workload, own).rows; }, *workload.results);
}

Named<Value> main_figure(const AnyResults& results) {
  return std::visit([](const auto& own) { return leading(own).front(); }, results);
}

std::string headline(const AnyResults& results) {
  const auto chosen = []<class R>(const R& r) {
    if constexpr (std::same_as<R, TrainingResults>) {
      return figures(r, r.step_time, r.mfu, r.tokens_per_s);
    } else if constexpr (std::same_as<R, ServingResults>) {
      return figures(r, r.tokens_per_s, r.ttft_p99, r.tpot_p99);
    } else if constexpr (std::same_as<R, RlResults>) {
      return figures(r, r.step_time, r.tokens_per_s);
    } else if constexpr (std::same_as<R, CollectiveResults>) {
      return figures(r, r.bus_bandwidth);
    } else if constexpr (requires { r.flop_rate; }) {
      return figures(r, r.flop_rate);
    } else {
      return figures(r, r.time);
    }
  };
  std::vector<std::string> words;
  for (const auto& [name, value] : std::visit(chosen, results))
    words.push_back(text("{} {}", name, show_figure(name, value)));
  return join(words);
}

std::string provenance_in_words(const std::vector<driver::Input>& inputs) {
  constexpr std::size_t kMostInputs = 12;
  const driver::Identity& identity = driver::kIdentity;
  std::string words = text("xhsc {}, model {}, library {}", identity.version, identity.model, identity.library);
  for (const driver::Input& input : std::span(inputs).first(std::min(kMostInputs, inputs.size())))
    words += text(", {} {:.16}", input.path, input.sha256);
  return words;
}

std::string show_change(const Value& from, const Value& to) {
  if (from.number() == nullptr || to.number() == nullptr || from.number()->value == 0 ||
      from.number()->dimension != to.number()->dimension || equal(from, to))
    return "";
  return text("{:+.1f}%", 100 * (to.number()->value - from.number()->value) / std::abs(from.number()->value));
}

std::string show_figure(std::string_view key, const Value& from, const Value& to, const Value& value) {
  if (show_figure(key, from) != show_figure(key, to)) return show_figure(key, value);
  if (from.number() == nullptr || to.number() == nullptr) return show_exactly(value);
  int digits = 5;
  const auto rounded = [&](const Value& figure) { return std::stod(text("{:.{}g}", figure.number()->value, digits)); };
  while (digits < 12 && rounded(from) == rounded(to)) ++digits;
  return show_exactly(Number{rounded(value), value.number()->dimension});
}

std::string show_figure(std::string_view key, const Value& value) {
  if (value.none()) return "unknown";
  const bool share =
      key.ends_with("mfu") || key.ends_with("goodput") || key.ends_with("availability") || key.ends_with("hit_rate");
  return share && value.number() != nullptr && value.number()->dimension.plain()
             ? text("{:.1f}%", 100 * value.number()->value)
             : show(value);
}

std::string brief_label(std::string_view label) {
  constexpr std::size_t kLongest = 56;
  std::string brief;
  std::vector<std::size_t> opened;
  for (const char c : label) {
    if (c == '{') opened.push_back(brief.size());
    brief += c;
    if (c != '}' || opened.empty()) continue;
    if (brief.size() - opened.back() > kLongest) brief.replace(opened.back(), std::string::npos, "{ ... }");
    opened.pop_back();
  }
  return brief;
}

std::string summarise_design(const Space& space, const runtime::Outcome& outcome) {
  std::string out;
  if (outcome.system) {
    out = text("{}: {}\n{}", brief_label(outcome.system->label), outcome.legal ? "legal" : "not legal",
               totals(*outcome.system));
  } else if (outcome.legal) {
    out = text("{}: no errors, and no `system` to check\n", space.files[0]->path());
  }
  for (const runtime::WorkloadOutcome& workload : outcome.workloads) {
    Table table;
    for (Table::Row& row : workload_rows(workload)) table.add(std::move(row));
    out += text("\n{}: {}\n{}", workload.name, bottleneck_in_words(*workload.results), table.draw(true));
    if (const auto* served = std::get_if<ServingResults>(workload.results.get()))
      out += served->windows ? table_of(*served->windows) : table_of(served->curve) + frontier(served->frontier);
  }
  Table asked;
  for (const auto& [name, value] : outcome.reports.entries())
    asked.add({"report", show(name), show_figure(show(name), value)});
  for (std::size_t i = 0; i < outcome.goals.size(); ++i) {
    const std::string_view goal = space.goals[i].value->at.text();
    asked.add(
        {space.goals[i].maximize ? "maximize" : "minimize", std::string(goal), show_figure(goal, outcome.goals[i])});
  }
  if (!asked.empty()) out += '\n' + asked.draw();
  if (!outcome.unchecked.empty() && outcome.legal) out += "\nUnchecked until --simulate:\n";
  for (std::size_t i = 0; outcome.legal && i < outcome.unchecked.size(); ++i)
    out += text("  require {} ({})\n", outcome.unchecked[i]->operands[0]->at.text(), outcome.unchecked[i]->at.where());
  return out;
}

}  // namespace xhs::tools
