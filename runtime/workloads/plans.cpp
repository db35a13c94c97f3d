#include "runtime/workloads/plans.h"

#include <algorithm>

#include "ir/space/fields.h"
#include "ir/support/text.h"

namespace xhs::runtime {

Diagnostic plan_fault(Object& workload, Object& written, const Flaw& flaw) {
  const bool named = flaw.field != "plan" && is_written(written, flaw.field);
  return {Code::Plan, named ? place_of(written, flaw.field) : place_of(workload, "plan"), flaw.message, flaw.help,
          workload.chain()};
}

void check_imbalance(Object& workload, const Model& model) {
  const auto imbalance = read<double>(workload, "routing_imbalance");
  if (model.experts == 0 || imbalance <= ratio(model.experts, model.top_k)) return;
  throw Failure(
      fault_in(workload, "routing_imbalance", Code::Range,
               text("`routing_imbalance` is {}, but an expert that gets every token has {} times the mean load",
                    imbalance, ratio(model.experts, model.top_k))));
}

std::string plan_in_words(const Map& plan) {
  constexpr std::pair<std::string_view, std::string_view> kUnsaid[] = {{"cp", "1"},
                                                                       {"ep", "1"},
                                                                       {"etp", "1"},
                                                                       {"vp", "1"},
                                                                       {"sequence_parallel", "false"},
                                                                       {"schedule", "one_f_one_b"},
                                                                       {"schedule", "interleaved"},
                                                                       {"offload", "none"},
                                                                       {"order", "pp_outermost"}};
  std::vector<std::string> words;
  for (const auto& [key, value] : plan.entries()) {
    const std::string name = show(key);
    if (value.list() != nullptr) {
      words.clear();
      for (const Value& group : value.list()->values()) words.push_back(plan_in_words(*group.map()));
      return join(words, "; ");
    }
    if (name == "tokens_per_s") continue;
    const std::string shown = value.map() != nullptr      ? text("({})", plan_in_words(*value.map()))
                              : value.number() != nullptr ? show_exactly(value)
                                                          : show(value);
    if (std::ranges::count(kUnsaid, std::pair<std::string_view, std::string_view>(name, shown)) == 0)
      words.push_back(shown == "true" ? name : text("{} {}", name, shown));
  }
  return join(words);
}

double pace_of(const Map& results) {
  return is_served(results) ? 1 / results.field("tokens_per_s")->number()->value
                            : results.field("time")->number()->value;
}

}  // namespace xhs::runtime
