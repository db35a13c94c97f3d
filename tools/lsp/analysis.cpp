#include "tools/lsp/analysis.h"

#include <algorithm>

#include "frontend/check/checker.h"
#include "ir/support/text.h"
#include "runtime/optimizer/explore.h"
#include "tools/lsp/positions.h"

namespace xhs::tools::lsp {
namespace {

template <class Step>
std::optional<Value> if_known(Step step) {
  try {
    return step();
  } catch (const Failure&) {
    return std::nullopt;
  } catch (const NeedsResults&) {
    return std::nullopt;
  }
}

}  // namespace

Analysis::Analysis(const std::string& path, std::string content, const FileProvider& files)
    : compilation_(frontend::compile(path, std::move(content), files)), diagnostics_(compilation_.diagnostics) {
  if (diagnostics_.failed()) return;
  design_.emplace(space(), Point{}, runs_);
  attempt(diagnostics_, [&] {
    passes::check_the_rest(*design_, diagnostics_);
    runtime::add_with_advice(space(), design_->check(), runs_, 8, diagnostics_);
  });
}

std::optional<Value> Analysis::value_of(const Expr& expr) {
  bool closed = design_.has_value();
  walk(expr,
       [&](const Expr& part) { closed &= part.op != Op::Variable && part.op != Op::Member && part.op != Op::Super; });
  return closed ? if_known([&] { return design_->evaluator().evaluate(expr); }) : std::nullopt;
}

std::optional<Value> Analysis::value_of(const Global& global) {
  const bool lowered = global.value != nullptr || global.sort == Global::Sort::Baseline;
  if (!design_ || !global.callable() || !lowered || global.sort == Global::Sort::Function) return std::nullopt;
  return if_known([&] { return design_->evaluator().global(global); });
}

const syntax::File& Analysis::tree(const SourceFile& source) {
  const auto [entry, added] = trees_.try_emplace(&source);
  if (Diagnostics known; added) entry->second = syntax::parse_file(source, known);
  return entry->second;
}

const std::vector<Use>& Analysis::uses(const SourceFile& source) {
  const auto [entry, added] = uses_.try_emplace(&source);
  if (added) entry->second = find_uses(space(), source, tree(source));
  return entry->second;
}

const Use* Analysis::use_at(std::uint32_t offset) {
  const std::vector<Use>& all = uses(file());
  const auto found = std::ranges::lower_bound(all, offset, {}, [](const Use& use) { return use.at.end; });
  return found != all.end() && holds(found->at, offset) ? &*found : nullptr;
}

Location Analysis::definition(const Use& use) {
  if (use.global != nullptr) return use.global->at;
  if (use.variable != nullptr) return use.variable->at;
  if (use.module != nullptr) return {use.module};
  if (use.member == nullptr) return {};
  const std::vector<Use>& there = uses(*use.member->at.file);
  const auto own =
      std::ranges::find_if(there, [&](const Use& other) { return other.defines && other.member == use.member; });
  if (own == there.end()) return use.member->at;
  const Member* first = own->body->owner != nullptr && own->body != own->body->owner->body
                            ? frontend::find_member(own->body->owner->body, use.member->name)
                            : frontend::find_member(own->body->base, use.member->name);
  if (first == nullptr) first = frontend::find_member(own->body, use.member->name);
  return first == use.member || use.field != nullptr ? own->at : definition({.member = first});
}

std::vector<const Body*> Analysis::bodies_at(std::uint32_t offset) const {
  std::vector<const Body*> around;
  for (const Body& body : space().bodies) {
    if (body.at.file != &file() || offset <= body.at.begin || offset > body.at.end) continue;
    // A body's place begins with its heading, so the cursor must be inside its last braces.
    int depth = 0;
    for (const char c : body.at.text().substr(0, offset - body.at.begin)) depth += c == '{' ? 1 : c == '}' ? -1 : 0;
    if (depth > 0) around.push_back(&body);
  }
  std::ranges::stable_sort(around, {}, [](const Body* body) { return body->at.end - body->at.begin; });
  return around;
}

}  // namespace xhs::tools::lsp
