#include "ir/space/structure.h"

#include <algorithm>

#include "ir/space/object.h"
#include "ir/support/named.h"
#include "ir/support/text.h"

namespace xhs::inline ir {
namespace {

/// All of a template's arguments, be they written or not, or those that a constructor was given.
ByName<Value> arguments_of(const Value& value) {
  const Object* instance = value.selection() == nullptr ? value.object() : nullptr;
  ByName<Value> arguments;
  if (instance == nullptr || (instance->body != nullptr && instance->body->owner == nullptr)) return arguments;
  if (const Global* declaration = instance->declaration()) {
    for (const Variable* parameter : declaration->parameters)
      arguments.emplace_back(parameter->name, *argument_named(instance, parameter->name));
    return arguments;
  }
  for (std::size_t i = 0; i < instance->arguments.size(); ++i) {
    if (const std::optional<Value>& given = instance->arguments[i])
      arguments.emplace_back(std::string(instance->schema->fields[i].name), *given);
  }
  return arguments;
}

bool is_list_of_instances(const Value& value) {
  return value.list() != nullptr && std::ranges::all_of(value.list()->runs(), [](const List::Run& run) {
           return run.value.none() || run.value.object() != nullptr || is_list_of_instances(run.value);
         });
}

void count_instances(const Value& value, Count copies, ByName<Count>& counts) {
  if (const List* list = value.list()) {
    for (const List::Run& run : list->runs()) count_instances(run.value, copies * run.count, counts);
  } else if (value.object() != nullptr) {
    entry_named(counts, is_structure(value) ? value.object()->name() : value.object()->label()) += copies;
    for (const auto& [name, argument] : arguments_of(value)) {
      if (is_structure(argument)) count_instances(argument, copies, counts);
    }
  }
}

struct Items {
  Value value;
  Count count = 0;
};

/// Equal ones together, without the places that hold `none`.
std::vector<Items> items_of(const List& list) {
  std::vector<Items> items;
  for (const List::Run& run : list.runs()) {
    if (run.value.none()) continue;
    const auto known =
        std::ranges::find_if(items, [&](const Items& own) { return edits_between(own.value, run.value).empty(); });
    (known != items.end() ? *known : items.emplace_back(run.value)).count += run.count;
  }
  return items;
}

/// Whether one can be edited into the other, rather than be replaced by it.
bool are_akin(const Value& a, const Value& b) {
  if (a.list() != nullptr || b.list() != nullptr) return is_list_of_instances(a) && is_list_of_instances(b);
  const ByName<Value> arguments = arguments_of(a);
  return !arguments.empty() &&
         std::ranges::equal(arguments, arguments_of(b), {}, &Named<Value>::name, &Named<Value>::name) &&
         a.object()->name() == b.object()->name();
}

std::string in_so_many(const Value& item, Count count, Count all) {
  const std::string_view noun = item.object() != nullptr ? kind_name(item.object()->kind()) : "list";
  return all == 1 ? "" : count == all ? text(" in each {}", noun) : text(" in {}", counted(count, noun));
}

/// Equal items stay. Of the rest, those that are nearest are paired first.
std::vector<std::string> edits_of_bag(const List& from, const List& to) {
  std::vector<Items> gone = items_of(from);
  std::vector<Items> come = items_of(to);
  struct Pairing {
    Items* before;
    Items* after;
    bool replaces;
    std::vector<std::string> edits;
  };
  std::vector<Pairing> pairings;
  for (Items& before : gone) {
    for (Items& after : come) {
      std::vector<std::string> edits = edits_between(before.value, after.value);
      const bool replaces = !edits.empty() && !(is_structure(before.value) && are_akin(before.value, after.value));
      pairings.push_back({&before, &after, replaces, std::move(edits)});
    }
  }
  std::ranges::stable_sort(pairings, {}, [](const Pairing& own) { return std::pair(own.replaces, own.edits.size()); });
  std::vector<std::string> changes;
  for (const auto& [before, after, replaces, edits] : pairings) {
    const Count count = std::min(before->count, after->count);
    before->count -= count;
    after->count -= count;
    if (count == 0 || edits.empty()) continue;
    changes.push_back(
        replaces ? text("replace {} {} by {}", count, show_exactly(before->value), show_exactly(after->value))
                 : join(edits, ", ", " and ") + in_so_many(before->value, count, std::min(from.size(), to.size())));
  }
  std::vector<std::string> all;
  for (const auto& [value, count] : gone) {
    const bool briefly = gone.size() == 1 && value.object() != nullptr && is_structure(value);
    if (count > 0)
      all.push_back(briefly ? "remove " + counted(count, kind_name(value.object()->kind()))
                            : text("remove {} {}", count, show_exactly(value)));
  }
  all.insert(all.end(), changes.begin(), changes.end());
  for (const auto& [value, count] : come) {
    if (count > 0) all.push_back(text("add {} {}", count, show_exactly(value)));
  }
  return all;
}

}  // namespace

bool is_structure(const Value& value) {
  return is_list_of_instances(value) ||
         std::ranges::any_of(arguments_of(value), [](const Named<Value>& own) { return is_structure(own.value); });
}

std::string outline(const Value& structure) {
  ByName<Count> counts;
  count_instances(structure, 1, counts);
  std::vector<std::string> terms;
  for (const auto& [name, count] : counts) terms.push_back(text("{} {}", count, name));
  return terms.empty() ? "nothing" : join(terms);
}

std::vector<std::string> edits_between(const Value& from, const Value& to) {
  if (show_exactly(from) == show_exactly(to)) return {};
  if (!are_akin(from, to)) return {text("replace {} by {}", show_exactly(from), show_exactly(to))};
  if (from.list() != nullptr) return edits_of_bag(*from.list(), *to.list());
  const ByName<Value> before = arguments_of(from);
  const ByName<Value> after = arguments_of(to);
  std::vector<std::string> edits;
  for (std::size_t i = 0; i < before.size(); ++i) {
    std::vector<std::string> own = edits_between(before[i].value, after[i].value);
    if (!own.empty() && !(is_structure(before[i].value) && are_akin(before[i].value, after[i].value)))
      own = {text("set {} to {}", after[i].name, show_exactly(after[i].value))};
    std::ranges::move(own, std::back_inserter(edits));
  }
  return edits;
}

}  // namespace xhs::inline ir
