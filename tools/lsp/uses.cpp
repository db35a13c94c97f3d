#include <algorithm>
#include <map>

#include "frontend/check/checker.h"
#include "tools/lsp/analysis.h"

namespace xhs::tools::lsp {
namespace {

using Syntax = syntax::Expr;

class Pairing {
 public:
  Pairing(const Space& space, const SourceFile& source) : space_(space), source_(source) {
    for (const Expr& expr : space.expressions) {
      if (expr.at.file == &source && expr.op != Op::Error) expressions_.emplace(expr.at.begin, &expr);
    }
    for (const Global& global : space.globals) {
      if (global.at.file == &source) defined_.try_emplace(global.at.begin, Use{.global = &global});
    }
    for (const Variable& variable : space.variables) {
      if (variable.at.file == &source) defined_.try_emplace(variable.at.begin, Use{.variable = &variable});
    }
    for (const Body& body : space.bodies) {
      for (const Member& member : body.members) {
        if (member.at.file == &source)
          members_[member.at.begin] = {.member = &member, .field = member.field, .body = &body};
      }
    }
  }

  std::vector<Use> run(const syntax::File& tree) {
    for (const syntax::Member& member : tree.members) {
      if (member.sort == syntax::Member::Sort::Import) import(member);
    }
    members(tree.members);
    std::ranges::stable_sort(uses_, {}, [](const Use& use) { return use.at.begin; });
    return std::move(uses_);
  }

 private:
  void add(Use use, Location at) {
    use.at = at;
    if (at.file != nullptr) uses_.push_back(use);
  }

  void define(Location at) {
    const auto found = defined_.find(at.begin);
    if (at.file == nullptr || found == defined_.end()) return;
    found->second.defines = true;
    add(found->second, at);
  }

  /// The global of that name in a file, or else in one that it has from elsewhere.
  const Global* global_in(const SourceFile* file, std::string_view name) const {
    const Global* found = nullptr;
    for (const Global& global : space_.globals) {
      if (global.name == name && global.sort != Global::Sort::Report && (found == nullptr || global.at.file == file))
        found = &global;
    }
    return found;
  }

  void import(const syntax::Member& member) {
    const std::string path = member.quoted ? path_beside(source_.path(), member.name.text) : member.name.text;
    const auto file = std::ranges::find_if(space_.files, [&](const auto& known) { return known->path() == path; });
    if (file == space_.files.end()) return;
    add({.module = file->get()}, member.name.at);
    if (!member.extra.text.empty())
      add(modules_[member.extra.text] = {.module = file->get(), .alias = member.extra.at}, member.extra.at);
    for (const auto& [name, alias] : member.imported) {
      const Global* global = imported_[alias.text] = global_in(file->get(), name.text);
      if (global != nullptr) add({.global = global}, name.at);
      if (global != nullptr && alias.at != name.at) add({.global = global}, alias.at);
    }
  }

  void members(const std::vector<syntax::Member>& all) {
    using Sort = syntax::Member::Sort;
    for (const syntax::Member& member : all) {
      if (member.sort == Sort::Import) continue;
      if (const auto own = members_.find(member.at.begin); own != members_.end()) {
        own->second.defines = true;
        add(own->second, member.name.at);
      } else {
        define(member.name.at);
      }
      if (member.sort == Sort::Task) define(member.extra.at);
      for (const syntax::Parameter& parameter : member.parameters) {
        define(parameter.name.at);
        if (parameter.fallback) expression(*parameter.fallback);
      }
      if (member.count) expression(*member.count);
      for (const Syntax& value : member.values) member.sort == Sort::Override ? overridden(value) : expression(value);
      members(member.body);
      members(member.otherwise);
    }
  }

  void overridden(const Syntax& target) {
    const Global* global = imported_.contains(target.text) ? imported_[target.text] : global_in(&source_, target.text);
    if (global != nullptr) add({.global = global}, target.text_at);
  }

  /// What was made of a piece of syntax: the shortest expression that starts with it, covers it and names something.
  Use meaning(const Syntax& source, bool callee) const {
    const Expr* best = nullptr;
    for (auto [entry, end] = expressions_.equal_range(source.at.begin); entry != end; ++entry) {
      const Expr& expr = *entry->second;
      const bool read =
          (expr.op == Op::Member || expr.op == Op::Super || expr.op == Op::Field) && expr.name == source.text;
      const bool called = (expr.op == Op::Call || expr.op == Op::Construct || expr.op == Op::Builtin) &&
                          (callee || expr.at.end == source.at.end);
      const bool named = (expr.op == Op::Global || expr.op == Op::Variable) && expr.at.end == source.at.end;
      if ((read || called || named) && expr.at.end >= source.at.end && (best == nullptr || expr.at.end < best->at.end))
        best = &expr;
    }
    if (best == nullptr) return {};
    const Member* member = best->member == nullptr && best->op == Op::Member
                               ? frontend::find_member(best->body, best->name)
                               : best->member;
    return {.global = best->global,
            .variable = best->variable,
            .member = member,
            .field = best->field,
            .schema = best->schema,
            .builtin = best->builtin,
            .expr = best};
  }

  void expression(const Syntax& source, bool callee = false) {
    if (source.tag == Syntax::Tag::Clause) define(source.text_at);
    if (source.tag == Syntax::Tag::Name || source.tag == Syntax::Tag::Field) {
      Use use = meaning(source, callee);
      const bool dotted = source.tag == Syntax::Tag::Field;
      if (use.expr == nullptr && !dotted && modules_.contains(source.text)) use = modules_[source.text];
      if (dotted && use.expr != nullptr && use.expr->op == Op::Field && use.member == nullptr && use.field == nullptr)
        use.variable = parameter_of(use.expr->operands[0]->type.innermost().shape, source.text);
      if (use.expr != nullptr || use.module != nullptr) add(use, source.text_at);
    }
    const Use called = source.tag == Syntax::Tag::Call ? meaning(source.children[0], true) : Use{};
    for (const Syntax& child : source.children) {
      if (child.tag == Syntax::Tag::Argument && !child.text.empty()) argument(called, child);
      expression(child, source.tag == Syntax::Tag::Call && &child == source.children.data());
    }
    members(source.body);
  }

  /// A template's parameters can be read like its members.
  static const Variable* parameter_of(const Body* body, std::string_view name) {
    for (; body != nullptr; body = body->base) {
      if (body->owner == nullptr) continue;
      const auto found = std::ranges::find(body->owner->parameters, name, &Variable::name);
      if (found != body->owner->parameters.end()) return *found;
    }
    return nullptr;
  }

  void argument(const Use& called, const Syntax& source) {
    if (called.schema != nullptr && called.schema->find(source.text) != nullptr)
      add({.field = called.schema->find(source.text)}, source.text_at);
    if (called.global == nullptr) return;
    const auto found = std::ranges::find(called.global->parameters, source.text, &Variable::name);
    if (found != called.global->parameters.end()) add({.variable = *found}, source.text_at);
  }

  const Space& space_;
  const SourceFile& source_;
  std::multimap<std::uint32_t, const Expr*> expressions_;
  std::map<std::uint32_t, Use> defined_;
  std::map<std::uint32_t, Use> members_;
  std::map<std::string, const Global*> imported_;
  std::map<std::string, Use> modules_;
  std::vector<Use> uses_;
};

}  // namespace

std::vector<Use> find_uses(const Space& space, const SourceFile& source, const syntax::File& tree) {
  return Pairing(space, source).run(tree);
}

}  // namespace xhs::tools::lsp
