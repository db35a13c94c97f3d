#include "driver/apply.h"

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

/// Ways to write a param's value, the most natural first.
std::vector<std::string> spellings(const Space& space, const Global& param, const std::vector<Count>& places,
                                   const Value& value) {
  if (places.empty())
    return {space.pinned.contains(&param) ? std::string(space.pinned.at(&param)->at.text()) : "", show_exactly(value)};
  const auto each = [&](auto spell) {
    std::vector<std::string> entries;
    entries.reserve(places.size());
    for (const Count place : places) entries.push_back(spell(place));
    return param.count != nullptr ? text("[{}]", join(entries)) : entries[0];
  };
  const Expr& domain = *param.domain;
  return {
      domain.op == Op::List ? each([&](Count place) { return std::string(domain.operands[place]->at.text()); }) : "",
      show_exactly(value), each([&](Count place) { return text("({})[{}]", domain.at.text(), place); })};
}

}  // namespace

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
    const auto gives_it = [&](const frontend::Compilation& draft) {
      Diagnostics ignored;
      bool same = false;
      passes::Binding binding(*draft.space, {});
      return !draft.diagnostics.failed() && attempt(ignored, [&] {
        same = identity(binding.evaluator().global(*draft.space->params[i])) == identity(value);
      }) && same;
    };
    const frontend::Compilation present = frontend::compile(root.path(), content, files);
    if (gives_it(present)) continue;
    const Location old = present.space->params[i]->value->at;
    const std::size_t made = changes.size();
    for (const std::string& spelling : spellings(space, param, winner.places[i], value)) {
      const std::string draft = std::string(content).replace(old.begin, old.end - old.begin, spelling);
      if (spelling.empty() || !gives_it(frontend::compile(root.path(), draft, files))) continue;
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
