#include "driver/apply.h"

#include <llvm/ADT/StringRef.h>

#include "driver/output.h"
#include "frontend/compile.h"
#include "ir/space/fields.h"
#include "passes/binding/binding.h"

namespace xhs::driver {
namespace {

/// Equal for equal values, be they of different compilations.
std::string identity(const Value& value) {
  if (Object* instance = value.object()) {
    if (among(instance->kind(), kHardware)) return text("#{}", content_hash(bind_part(*instance)));
    const Global* declaration = instance->declaration();
    return text("{} of {}", instance->label(), declaration != nullptr ? declaration->at.file->path() : "");
  }
  if (value.list() == nullptr)
    return value.number() != nullptr ? text("{:.12g}", value.number()->value) : show_exactly(value);
  std::string all;
  for (const Value& entry : value.list()->values()) all += identity(entry) + ',';
  return all;
}

/// In the words of its domain. With `by_index`, even a value that is written out there is named by its place.
std::string spelling_in(const Domain& domain, const Pick& pick, bool by_index) {
  const Expr* source = domain.source;
  if (domain.sort == Domain::Sort::Either) return spelling_in(domain.inner[pick.place], pick.inner.front(), by_index);
  if (domain.sort == Domain::Sort::Values) {
    while (!by_index && source->op == Op::Global && source->global->sort == Global::Sort::Let)
      source = source->global->value;
    return source->op == Op::List && (!by_index || source->operands.size() == 1)
               ? std::string(source->operands[pick.place]->at.text())
               : text("({})[{}]", domain.source->at.text(), pick.place);
  }
  std::vector<std::string> items;
  items.reserve(pick.inner.size());
  for (std::size_t i = 0; i < pick.inner.size(); ++i)
    items.push_back(spelling_in(domain.inner_at(i), pick.inner[i], by_index));
  if (domain.sort != Domain::Sort::Every) {
    // A choice is written as its bare name.
    List list;
    for (const std::string& item : items) list.add(Choice{item});
    return show_exactly(list);
  }
  auto item = items.begin();
  for (std::size_t i = 0; i < source->operands.size(); ++i) {
    if (source->operands[i] == nullptr) continue;
    const std::string_view name =
        source->op == Op::Call ? source->global->parameters[i]->name : source->schema->fields[i].name;
    *item = text("{} = {}", name, *item);
    ++item;
  }
  const llvm::StringRef callee = llvm::StringRef(source->at.text()).split('(').second.split(',').first.trim();
  return text("{}({})", callee.str(), join(items));
}

/// Ways to write a param's value, the most natural first.
std::vector<std::string> spellings(Evaluator& winner, std::size_t position) {
  const Space& space = winner.space();
  const Global& param = *space.params[position];
  const std::string plainly = show_exactly(winner.global(param));
  const std::vector<Count>& places = winner.point().places[position];
  if (places.empty())
    return {std::string((space.pinned.contains(&param) ? space.pinned.at(&param) : param.value)->at.text()), plainly};
  const Domain domain = winner.domain(param);
  const Pick pick = pick_at(domain, places);
  if (param.domain->op == Op::List) return {spelling_in(domain, pick, false), plainly, spelling_in(domain, pick, true)};
  return {plainly, spelling_in(domain, pick, false), spelling_in(domain, pick, true)};
}

bool gives(const frontend::Compilation& draft, std::size_t position, const Value& value) {
  if (draft.diagnostics.failed()) return false;
  Diagnostics ignored;
  bool same = false;
  passes::Binding binding(*draft.space, {});
  attempt(ignored,
          [&] { same = identity(binding.evaluator().global(*draft.space->params[position])) == identity(value); });
  return same;
}

}  // namespace

Map settings_of(const Space& space, const Point& winner, const FileProvider& files) {
  const SourceFile& root = *space.files[0];
  passes::Binding target(space, winner);
  Map settings;
  std::vector<std::string> so_far;
  for (std::size_t i = 0; i < space.params.size(); ++i) {
    const Global& param = *space.params[i];
    const Value value = target.evaluator().global(param);
    std::string chosen = show_exactly(value);
    // An instance's own name need not be one that the root file knows.
    const bool names_instances = param.type.innermost().is(Type::Tag::Object) || param.type.innermost().open();
    so_far.emplace_back();
    for (const std::string& spelling :
         names_instances ? spellings(target.evaluator(), i) : std::vector<std::string>()) {
      so_far.back() = text("{}={}", param.name, spelling);
      if (!gives(frontend::compile(root.path(), std::string(root.content()), files, so_far), i, value)) continue;
      chosen = spelling;
      break;
    }
    so_far.back() = text("{}={}", param.name, chosen);
    settings.add(param.name, std::move(chosen));
  }
  return settings;
}

std::vector<std::string> apply_winner(const Space& space, const Point& winner, const std::string& original,
                                      const FileProvider& files) {
  const SourceFile& root = *space.files[0];
  const auto refuse = [&](std::string_view why) {
    fail(Code::Usage, {}, text("`{}` was left as it is: {}", root.path(), why), "copy the winner's params into it");
  };
  if (!original.ends_with(root.content())) refuse("it is not UTF-8");
  passes::Binding target(space, winner);
  std::string content = root.content();
  std::vector<std::string> changes;
  // A default may follow another param's, so a change to one is followed by another look at all.
  for (std::size_t i = 0; i < space.params.size(); ++i) {
    const Global& param = *space.params[i];
    if (param.sort == Global::Sort::Sweep) continue;
    const Value value = target.evaluator().global(param);
    const frontend::Compilation present = frontend::compile(root.path(), content, files);
    if (gives(present, i, value)) continue;
    const Location old = present.space->params[i]->value->at;
    const std::size_t made = changes.size();
    for (const std::string& spelling : spellings(target.evaluator(), i)) {
      const std::string draft = std::string(content).replace(old.begin, old.end - old.begin, spelling);
      if (!gives(frontend::compile(root.path(), draft, files), i, value)) continue;
      content = draft;
      changes.push_back(text("{} = {}", param.name, spelling));
      break;
    }
    if (changes.size() == made || changes.size() > 2 * space.params.size())
      refuse(text("the winner's `{}` cannot be written as a default", param.name));
    i = static_cast<std::size_t>(-1);
  }
  std::string why;
  if (files.read(root.path(), why) != original) refuse("it changed during the search");
  if (!changes.empty()) write_file(root.path(), original.substr(0, original.size() - root.content().size()) + content);
  return changes;
}

}  // namespace xhs::driver
