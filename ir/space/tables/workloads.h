// What the rows of all workloads share.
#pragma once

#include "ir/results/table.h"
#include "ir/space/tables/table.h"

namespace xhs::inline ir {

const Fields& fields_of(Of<TrainingChoices> /*tag*/);
const Fields& fields_of(Of<PoolChoices> /*tag*/);
const Fields& fields_of(Of<ServingChoices> /*tag*/);

namespace table {

inline constexpr std::string_view kOnDoc = "The parts of the system that it runs on; left out, all.";

/// With the fields that every workload has, and its results.
template <class W, class R>
void add_workload(Schemas& schemas, std::string_view doc, const Fields& own) {
  const Rows<W> row;
  const Fields common = {
      row(&W::on, "on", kOnDoc),
      row(&W::failed, "failed", "Devices or ports of the system that are out of service."),
      row(&W::slow, "slow", "Devices or ports of the system that run at `slow_speed`."),
      row(&W::slow_speed, "slow_speed", "The share of their speed that `slow` parts keep.").efficiency(0.5),
  };
  Fields fields = own + common;
  const bool chooses_devices = !std::same_as<W, TraceWorkload> && !std::same_as<W, CollectiveWorkload> &&
                               !std::same_as<W, KernelWorkload> && !std::same_as<W, RlWorkload> &&
                               !std::same_as<W, TogetherWorkload>;
  if (chooses_devices) {
    fields.push_back(row(&W::use_all_devices, "use_all_devices",
                         "Forces it onto every accelerator that it is `on`, even where fewer would be faster.")
                         .otherwise(false)
                         .added_later());
  }
  std::ranges::move(computed(fields_of(Of<R>{})), std::back_inserter(fields));  // a detail may have an input's name
  fields.push_back({"speedup", Type::number(), "Against the baseline.", Role::Result});
  add(schemas, {W::kName, Kind::Workload, doc, std::move(fields)});
}

void add_training(Schemas& schemas);
void add_serving(Schemas& schemas);
void add_distributions(Schemas& schemas);
/// After those of training and serving, whose plans it holds.
void add_rl(Schemas& schemas);

}  // namespace table
}  // namespace xhs::inline ir
