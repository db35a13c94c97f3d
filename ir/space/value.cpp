#include "ir/space/value.h"

#include <algorithm>

#include "ir/space/domain.h"
#include "ir/space/object.h"
#include "ir/support/diagnostic.h"
#include "ir/support/limits.h"
#include "ir/support/text.h"
#include "ir/support/units.h"

namespace xhs::inline ir {
namespace {

std::string write(const Value& value, bool exactly);

/// `[a] * 3 + [b, c]`, for a list of instances or a long one. Nothing for any other, or if no neighbours are equal.
std::optional<std::string> write_runs(const List& list, bool exactly) {
  constexpr Count kShort = 8;
  constexpr std::size_t kMostShown = 32;
  const auto is_number = [](const List::Run& run) { return run.value.number() != nullptr; };
  if (list.size() <= kShort && std::ranges::any_of(list.runs(), is_number)) return std::nullopt;
  std::vector<std::pair<std::string, Count>> runs;
  for (const List::Run& run : list.runs()) {
    if (!exactly && runs.size() > kMostShown) return std::nullopt;
    std::string item = write(run.value, exactly);
    (runs.empty() || runs.back().first != item ? runs.emplace_back(std::move(item), 0) : runs.back()).second +=
        run.count;
  }
  if (count_of(runs) == list.size()) return std::nullopt;
  std::vector<std::string> terms;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const auto& [item, count] = runs[i];
    if (count == 1 && i > 0 && runs[i - 1].second == 1) {
      terms.back().insert(terms.back().size() - 1, ", " + item);
    } else {
      terms.push_back(count == 1 ? text("[{}]", item) : text("[{}] * {}", item, count));
    }
  }
  return join(terms, " + ");
}

std::string write(const Value& value, bool exactly) {
  if (value.none()) return "none";
  if (const bool* truth = value.boolean()) return *truth ? "true" : "false";
  if (const Number* n = value.number())
    return exactly ? show_exactly(n->value, n->dimension) : show(n->value, n->dimension);
  if (const Choice* choice = value.choice()) return std::string(choice->name);
  if (const std::string* string = value.string()) return exactly ? quote(*string) : *string;
  if (const Selection* selection = value.selection()) return show(*selection->pattern);
  if (const Object* object = value.object()) return object->label();
  if (const Domain* domain = value.domain()) return std::string(domain->source->at.text());
  std::vector<std::string> items;
  if (const Map* map = value.map()) {
    for (const auto& [key, entry] : map->entries())
      items.push_back(text("{}: {}", write(key, exactly), write(entry, exactly)));
    return text("{{{}}}", join(items));
  }
  constexpr Count kMostShown = 32;
  const List& list = *value.list();
  if (exactly) check_length(real(list.size()), {});
  if (std::optional<std::string> runs = write_runs(list, exactly)) return *runs;
  for (Count i = 0; i < (exactly ? list.size() : std::min(list.size(), kMostShown)); ++i)
    items.push_back(write(list[i], exactly));
  if (count_of(items) < list.size()) items.emplace_back("...");
  return text("[{}]", join(items));
}

}  // namespace

Value::Value(List list) : content_(std::make_shared<const List>(std::move(list))) {}
Value::Value(Map map) : content_(std::make_shared<const Map>(std::move(map))) {}

Object* Value::object() const {
  if (const auto* object = std::get_if<Object*>(&content_)) return *object;
  const Selection* selected = selection();
  return selected != nullptr && selected->single ? first_leaf(*selected->pattern).element : nullptr;
}

void check_length(double length, Location at) {
  if (length <= real(limits::kListLength)) return;
  fail(Code::Limit, at,
       text("a list may have at most {} entries, and this one has {}", grouped(limits::kListLength), show(length)));
}

List::List(std::initializer_list<Value> values) {
  for (const Value& value : values) add(value);
}

void List::add(Value value, Count count) {
  // Pages cost nothing until they are touched, so a long list leaps rather than be copied at every doubling.
  constexpr std::size_t kLong = 4096;
  if (runs_.size() >= kLong && runs_.size() == runs_.capacity()) runs_.reserve(8 * runs_.size());
  if (count > 0) runs_.push_back({std::move(value), count, size() + count});
}

void List::add_all(const List& other) {
  for (const Run& run : other.runs_) add(run.value, run.count);
}

const Value& List::operator[](Count index) const {
  return std::ranges::upper_bound(runs_, index, {}, &Run::end)->value;
}

std::vector<Value> List::values() const {
  check_length(real(size()), {});
  std::vector<Value> all;
  for (const Run& run : runs_) all.insert(all.end(), run.count, run.value);
  return all;
}

/// Two places that hold equal parts are equal, but they are different keys.
static bool same_key(const Value& a, const Value& b) {
  return equal(a, b) && (a.selection() == nullptr || b.selection() == nullptr ||
                         show(*a.selection()->pattern) == show(*b.selection()->pattern));
}

void Map::set(Value key, Value value) {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) { return same_key(entry.first, key); });
  if (found != entries_.end()) {
    found->second = std::move(value);
  } else {
    entries_.emplace_back(std::move(key), std::move(value));
  }
}

void Map::set_all(const Map& other) {
  for (const auto& [key, value] : other.entries_) set(key, value);
}

const Value* Map::find(const Value& key) const {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) { return same_key(entry.first, key); });
  return found == entries_.end() ? nullptr : &found->second;
}

const Value* Map::field(std::string_view name) const {
  for (const auto& [key, value] : entries_) {
    if ((key.string() != nullptr && *key.string() == name) || (key.choice() != nullptr && key.choice()->name == name))
      return &value;
  }
  return nullptr;
}

bool equal(const Value& a, const Value& b) {
  // A chosen plan spells `none` out, so that JSON has a word where a missing value has null.
  const auto nothing = [](const Value& value) {
    return value.none() || (value.choice() != nullptr && value.choice()->name == "none");
  };
  if (nothing(a) || nothing(b)) return nothing(a) && nothing(b);
  if (a.boolean() && b.boolean()) return *a.boolean() == *b.boolean();
  if (a.number() && b.number())
    return a.number()->dimension == b.number()->dimension && about(a.number()->value, b.number()->value);
  if (a.choice() && b.choice()) return a.choice()->name == b.choice()->name;
  if (a.string() && b.string()) return *a.string() == *b.string();
  if (a.domain() && b.domain()) return a.domain() == b.domain();
  if (a.object() && b.object()) return a.object() == b.object();
  if (a.selection() && b.selection()) {
    return a.selection()->root == b.selection()->root && show(*a.selection()->pattern) == show(*b.selection()->pattern);
  }
  if (a.list() && b.list()) {
    const auto starts_agree = [](const List& runs, const List& other) {
      return std::ranges::all_of(runs.runs(),
                                 [&](const List::Run& run) { return equal(run.value, other[run.end - run.count]); });
    };
    return a.list()->size() == b.list()->size() && starts_agree(*a.list(), *b.list()) &&
           starts_agree(*b.list(), *a.list());
  }
  if (!a.map() || !b.map() || a.map()->entries().size() != b.map()->entries().size()) return false;
  return std::ranges::all_of(a.map()->entries(), [&](const Map::Entry& entry) {
    const Value* other = b.map()->find(entry.first);
    return other != nullptr && equal(entry.second, *other);
  });
}

std::string show(const Value& value) { return write(value, false); }
std::string show_exactly(const Value& value) { return write(value, true); }

std::string describe(const Value& value) {
  if (value.none() || value.choice()) return text("`{}`", show(value));
  if (value.boolean()) return "a bool";
  if (value.string()) return "a string";
  if (value.domain()) return "a domain, which stands only after a param's `in` or inside another domain";
  if (value.number()) return Type::number(value.number()->dimension).phrase();
  if (const Selection* selection = value.selection()) {
    if (selection->pattern->size > 0 && first_leaf(*selection->pattern).port)
      return selection->single ? "a port" : "a list of ports";
    if (!selection->single) return "a list of parts";
  }
  if (const Object* object = value.object()) return text("the {} `{}`", kind_name(object->kind()), object->label());
  return value.list() ? "a list" : "a map";
}

}  // namespace xhs::inline ir
