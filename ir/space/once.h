// The evaluator's memory of what it has computed, which also finds cycles.
#pragma once

#include <llvm/ADT/ScopeExit.h>

#include <algorithm>

#include "ir/space/evaluator.h"

namespace xhs::inline ir {

template <class Compute>
Value Evaluator::once(const void* owner, Lazy& lazy, std::string_view name, Location at, Compute compute) {
  if (lazy.value) return *lazy.value;
  const std::pair<std::string_view, const void*> entry(name, owner);
  if (lazy.computing) {
    std::string chain;
    for (auto step = std::ranges::find(pending_, entry); step != pending_.end(); ++step)
      chain += text("{} -> ", step->first);
    fail(Code::Cycle, at, text("`{}` depends on itself: {}{}", name, chain, name));
  }
  lazy.computing = true;
  pending_.push_back(entry);
  const auto done = llvm::make_scope_exit([&] {
    lazy.computing = false;
    pending_.pop_back();
  });
  const Count results_before = results_read_;
  Value value = compute();
  if (!tentative_ || results_read_ == results_before) lazy.value = value;
  return value;
}

}  // namespace xhs::inline ir
