// Params and their domains: from a pick to its value, and back.
#include <algorithm>

#include "ir/space/evaluator.h"
#include "ir/space/operators.h"
#include "ir/support/text.h"

namespace xhs::inline ir {
namespace {

using Sort = Domain::Sort;

/// The arguments that an instance was made with, if it is a plain instance of what `every` names.
const std::vector<std::optional<Value>>* arguments_of(const Object* instance, const Expr& every) {
  const auto is_override = [](const Body* body) { return body->owner != nullptr && body != body->owner->body; };
  while (instance != nullptr && instance->body != nullptr && is_override(instance->body)) instance = instance->base;
  if (instance == nullptr) return nullptr;
  const bool same = every.op == Op::Call ? instance->body != nullptr && instance->body == every.global->body
                                         : instance->body == nullptr && instance->schema == every.schema;
  return same ? &instance->arguments : nullptr;
}

}  // namespace

Value Evaluator::every(const Expr& call, const Scope* scope) {
  Domain domain{.sort = Sort::Every, .source = &call};
  for (const Expr* argument : call.operands) {
    if (argument != nullptr) domain.inner.push_back(domain_of(evaluate(*argument, scope), *argument));
  }
  return std::make_shared<const Domain>(std::move(domain));
}

Domain Evaluator::domain(const Global& param) {
  const Value written = evaluate(*param.domain);
  if (written.list() != nullptr && written.list()->size() == 0)
    fail(Code::Range, param.domain->at, text("the domain of `{}` is empty", param.name));
  Domain domain = domain_of(written, *param.domain);
  const Type& type = param.count != nullptr ? *param.type.element : param.type;
  for (Value& value : domain.values)
    value = coerce(value, type, param.domain->at, {.what = param.name, .nullable = true});
  if (param.count == nullptr) return domain;
  return {.sort = Sort::Row, .source = param.domain, .sizes = {entries(param)}, .inner = {std::move(domain)}};
}

Count Evaluator::entries(const Global& param) {
  const Count count = whole_number(evaluate(*param.count), param.count->at, "the number of params");
  if (count < 1) fail(Code::Range, param.count->at, text("`{}` needs at least one entry, not {}", param.name, count));
  check_length(real(count), param.count->at);
  return count;
}

Value Evaluator::value_at(const Domain& domain, const Pick& pick) {
  if (domain.sort == Sort::Values) return domain.values[pick.place];
  if (domain.sort == Sort::Either) return value_at(domain.inner[pick.place], pick.inner.front());
  if (domain.sort != Sort::Every) {
    List list;
    for (auto item = pick.inner.begin(); item != pick.inner.end();) {
      const auto end = std::find_if(item, pick.inner.end(), [&](const Pick& next) { return next != *item; });
      list.add(value_at(domain.inner.front(), *item), end - item);
      item = end;
    }
    return list;
  }
  std::size_t given = 0;
  const auto next_argument = [&](const Expr& /*domain*/) {
    const std::size_t position = given++;
    return value_at(domain.inner[position], pick.inner[position]);
  };
  const Expr& call = *domain.source;
  return call.op == Op::Call ? this->call(*call.global, call.operands, next_argument, call.at)
                             : construct(call, next_argument);
}

std::optional<Pick> Evaluator::pick_of(const Domain& domain, const Value& value) {
  if (domain.sort == Sort::Every) return pick_of_instance(domain, value);
  if (domain.sort == Sort::Values) {
    const auto found = std::ranges::find_if(domain.values, [&](const Value& other) {
      return equal(value, other) || show_exactly(value) == show_exactly(other);
    });
    return found == domain.values.end() ? std::nullopt : std::optional(Pick{found - domain.values.begin()});
  }
  if (domain.sort == Sort::Either) {
    for (Count place = 0; place < count_of(domain.inner); ++place) {
      if (std::optional<Pick> own = pick_of(domain.inner[place], value)) return Pick{place, {std::move(*own)}};
    }
    return std::nullopt;
  }
  if (value.list() == nullptr || !std::ranges::binary_search(domain.sizes, value.list()->size())) return std::nullopt;
  Pick pick;
  for (const List::Run& run : value.list()->runs()) {
    const std::optional<Pick> item = pick_of(domain.inner.front(), run.value);
    if (!item) return std::nullopt;
    pick.inner.insert(pick.inner.end(), run.count, *item);
  }
  if (domain.sort == Sort::Bag) std::ranges::sort(pick.inner);
  return pick;
}

std::optional<Pick> Evaluator::pick_of_instance(const Domain& every, const Value& value) {
  const Expr& call = *every.source;
  const std::vector<std::optional<Value>>* arguments = arguments_of(value.object(), call);
  if (arguments == nullptr) return std::nullopt;
  const auto argument_of = [&](const Object* instance, std::size_t i) {
    if (call.op == Op::Call) return *argument_named(instance, call.global->parameters[i]->name);
    const bool given = i < instance->arguments.size() && instance->arguments[i];
    return given ? *instance->arguments[i] : call.schema->fields[i].fallback;
  };
  const auto varies = [&](std::size_t i) { return i < call.operands.size() && call.operands[i] != nullptr; };
  Pick pick;
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    if (!varies(i)) continue;
    std::optional<Pick> own = pick_of(every.inner[pick.inner.size()], argument_of(value.object(), i));
    if (!own) return std::nullopt;
    pick.inner.push_back(std::move(*own));
  }
  const Object* picked = value_at(every, pick).object();
  for (std::size_t i = 0; i < arguments->size(); ++i) {
    if (!varies(i) && !equal(argument_of(picked, i), argument_of(value.object(), i))) return std::nullopt;
  }
  return pick;
}

Value Evaluator::parameter(const Global& param) {
  const auto position = std::ranges::find(space_.params, &param) - space_.params.begin();
  if (const std::vector<Count>& chosen = point_.places[position]; !chosen.empty()) {
    const Domain open = domain(param);
    return value_at(open, pick_at(open, chosen));
  }
  const auto pin = space_.pinned.find(&param);
  const Expr& source = pin != space_.pinned.end() && !point_.unpinned[position] ? *pin->second : *param.value;
  Value value = evaluate(source);
  if (value.domain() != nullptr) {
    fail(Code::Type, source.at, text("`{}` needs one value here, but this is a domain", param.name),
         text("write `param {} = VALUE in {}`", param.name, source.at.text()));
  }
  if (param.count != nullptr) {
    const Count count = entries(param);
    if (value.list() == nullptr) {
      List copies;
      copies.add(value, count);
      value = std::move(copies);
    } else if (value.list()->size() != count) {
      fail(Code::Range, source.at,
           text("`{}` has {} entries, but this list has {}", param.name, count, value.list()->size()));
    }
  }
  return coerce(value, param.type, source.at, {.what = param.name, .nullable = true});
}

}  // namespace xhs::inline ir
