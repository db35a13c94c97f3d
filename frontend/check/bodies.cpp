// Lowering bodies: their named members, and the statements that accumulate.
#include <algorithm>

#include "frontend/check/checker.h"

namespace xhs::frontend {
namespace {

using Sort = syntax::Member::Sort;
using Tag = Type::Tag;

std::optional<Member::Sort> member_sort(Sort sort) {
  switch (sort) {
    case Sort::Field: return Member::Sort::Field;
    case Sort::Block: return Member::Sort::Block;
    case Sort::Let: return Member::Sort::Let;
    case Sort::Part: return Member::Sort::Part;
    case Sort::Port: return Member::Sort::Port;
    case Sort::Fabric: return Member::Sort::Fabric;
    case Sort::Task: return Member::Sort::Task;
    default: return std::nullopt;
  }
}

void names_within(const std::vector<syntax::Member>& members, std::vector<std::string_view>& names) {
  for (const syntax::Member& member : members) {
    if (member_sort(member.sort)) names.push_back(member.name.text);
    if (member.sort != Sort::If) continue;
    names_within(member.body, names);
    names_within(member.otherwise, names);
  }
}

/// The context of an `if` in a body. Its condition is part of the definition of each member that it guards.
Context condition_context(const syntax::Member& conditional, const Context& context) {
  Context inside = context;
  names_within(conditional.body, inside.defining);
  names_within(conditional.otherwise, inside.defining);
  return inside;
}

const Field* field_of(const Type& type, std::string_view name) {
  for (const Schema* schema : schemas_of(type)) {
    if (const Field* field = schema->find(name)) return field;
  }
  return nullptr;
}

std::string noun(const Type& type) {
  return type.schema != nullptr && type.schema->kind != Kind::Workload ? with_article(type.schema->name)
         : type.schema != nullptr                                      ? text("a `{}` workload", type.schema->name)
                                                                       : type.phrase();
}

}  // namespace

const Body* Checker::lower_body(const std::vector<syntax::Member>& members, Location at, const Expr& base,
                                const Context* context, const Global* owner) {
  Body& body = space_.bodies.emplace_back(at, base.type.schema, base.type.shape, owner);
  Type& type = body_types_[&body] = base.type;
  if (const std::vector<const Schema*> schemas = schemas_of(type); schemas.size() == 1) type.schema = schemas.front();
  if (base.op != Op::Construct && (body.base == nullptr || open_bodies_.contains(body.base)))
    open_bodies_.insert(&body);
  const Context* inside = enter({.module = context->module, .outer = context, .body = &body});
  declare_members(body, type, members, inside, nullptr);
  later(
      &body.statements, "", [=, this, &body, &members] { lower_statements(members, inside, body.statements, false); },
      true);
  return &body;
}

Type Checker::type_of(const Body& body) const {
  Type type = body_types_.at(&body);
  if (type.is(Tag::Object)) type.shape = &body;
  return type;
}

bool Checker::admits(const Type& type, const syntax::Member& source) {
  const auto only_in = [&](bool allowed, std::string_view where) {
    if (!allowed && !type.open())
      error(Code::Syntax, source.keyword.at,
            text("`{}` belongs in {}, not in {}", source.keyword.text, where, noun(type)));
    return allowed || type.open();
  };
  switch (source.sort) {
    case Sort::Part:
    case Sort::Link:
    case Sort::Fabric: return only_in((type.kinds & kContainers) != 0, "a package, node, rack, pod or cluster");
    case Sort::Port: return only_in((type.kinds & kDevices) != 0, "a device");
    case Sort::Task:
    case Sort::Edge:
      return only_in(std::ranges::count(schemas_of(type), "tasks", &Schema::name) > 0, "a `tasks` workload");
    case Sort::Field:
    case Sort::Block:
    case Sort::Let:
    case Sort::Require:
    case Sort::For:
    case Sort::If: return true;
    default: {
      const std::string near = source.sort == Sort::Declaration
                                   ? suggest(source.keyword.text, {"part", "port", "link", "fabric", "require"})
                                   : "";
      error(Code::Syntax, source.keyword.at, text("`{}` cannot start a member of a body", source.keyword.text),
            near.empty() ? "declarations, params, goals and imports stand at the top level of a file" : near);
      return false;
    }
  }
}

void Checker::declare_members(Body& body, const Type& type, const std::vector<syntax::Member>& members,
                              const Context* context, const Guard& guard) {
  for (const syntax::Member& source : members) {
    if (!admits(type, source)) {
      lost_.insert(source.name.text);
    } else if (source.sort == Sort::If) {
      for (const bool taken : {true, false}) {
        declare_members(body, type, taken ? source.body : source.otherwise, context,
                        [=, this, &source]() -> const Expr* {
                          const Expr* condition = expect(source.values[0], enter(condition_context(source, *context)),
                                                         Type::of(Tag::Bool), "a condition");
                          if (!taken) condition = &make(Op::Not, Type::of(Tag::Bool), condition->at, {condition});
                          return guard ? combine("and", *guard(), *condition, condition->at) : condition;
                        });
      }
    } else if (member_sort(source.sort)) {
      declare_member(body, type, source, context, guard);
    }
  }
}

void Checker::declare_member(Body& body, const Type& type, const syntax::Member& source, const Context* context,
                             const Guard& guard) {
  const std::string& name = source.name.text;
  const Member* earlier = body.find(name);
  if (earlier != nullptr && !(guard && guarded_.contains(earlier))) {
    diagnostics_.add({Code::Duplicate,
                      source.name.at,
                      text("`{}` is already defined in this body", name),
                      {},
                      {{earlier->at, "here"}}});
    return;
  }
  const bool field = source.sort == Sort::Field || source.sort == Sort::Block;
  const Field* taken = !field && type.schema != nullptr ? type.schema->find(name) : nullptr;
  if (taken != nullptr && !taken->later) {
    error(Code::Duplicate, source.name.at, text("`{}` is a field of {}", name, noun(type)),
          source.sort == Sort::Let ? text("set it with `{} = ...`", name) : "choose another name");
    return;
  }
  Member& member = body.members.emplace_back(*member_sort(source.sort), name, source.at);
  body.by_name.emplace(member.name, &member);
  if (guard) guarded_.insert(&member);
  Context inside = *context;
  inside.defining = {member.name};
  later(
      &member, member.name,
      [=, this, &member, &body, &source] {
        if (guard) member.guard = guard();
        lower_member(member, body, type, source, enter(inside));
      },
      true);
}

void Checker::lower_member(Member& member, const Body& body, const Type& type, const syntax::Member& source,
                           const Context* context) {
  if (source.count && member.sort == Member::Sort::Let) error(Code::Syntax, source.count->at, "`let` takes no count");
  switch (member.sort) {
    case Member::Sort::Field:
    case Member::Sort::Block: lower_field(member, body, type, source, context); break;
    case Member::Sort::Let: member.value = annotated(source, context, member.type); break;
    case Member::Sort::Task:
      member.value = lower_task(source, context);
      member.type = member.value->type;
      break;
    case Member::Sort::Fabric:
      member.type = Type::object(*schema_of(Kind::Fabric));
      member.value = expect(source.values[0], context, Type::object(only(Kind::Topology)), member.name);
      for (const Syntax& over : std::span(source.values).subspan(1)) {
        const Type& leaf = member.over.emplace_back(check(over, context))->type.innermost();
        if (!leaf.open() && !leaf.is(Tag::Port) && !leaf.is(Tag::Object))
          error(Code::Type, over.at, text("a fabric goes over ports, but this is {}", leaf.phrase()));
      }
      break;
    case Member::Sort::Part:
    case Member::Sort::Port: {
      const bool port = member.sort == Member::Sort::Port;
      if (source.count)
        member.count = expect(*source.count, context, Type::of(Tag::Int), text("the number of `{}`", member.name));
      Type written;
      member.value = annotated(source, context, written);
      Type each = written.innermost();
      const Type wanted = Type::object(port ? only(Kind::Protocol) : kHardware);
      enforce(make(Op::Literal, each, member.value->at), wanted, member.name, true);
      if (each.is(Tag::None)) each = Type::of(Tag::Any);
      if (!assignable(each, wanted)) each = {};
      if (port) each = Type::of(Tag::Port);
      member.type = source.count || written.is(Tag::List) ? Type::list(each) : each;
      break;
    }
  }
}

void Checker::lower_field(Member& member, const Body& body, const Type& type, const syntax::Member& source,
                          const Context* context) {
  const Location at = source.name.at;
  const Field* field = field_of(type, member.name);
  if (field != nullptr && shadows(body.base, *field)) field = nullptr;
  member.field = field;
  const Member* replaced = field == nullptr ? find_member(body.base, member.name) : nullptr;
  const bool block = member.sort == Member::Sort::Block;
  if (replaced != nullptr && (replaced->sort == Member::Sort::Let || replaced->sort == Member::Sort::Field) && !block) {
    need(replaced, at);
    member.type = replaced->type.is(Tag::Int) ? Type::number() : replaced->type;
    member.value = expect(source.values[0], context, member.type, member.name, true);
  } else if (type.is(Tag::Error)) {
    member.value = &make(Op::Error, {}, at);
  } else if (field == nullptr) {
    std::vector<std::string_view> names;
    for (const Schema* schema : schemas_of(type)) {
      for (const Field& known : schema->fields) {
        if (known.settable()) names.push_back(known.name);
      }
    }
    std::string help = suggest(member.name, names);
    if (replaced != nullptr)
      help = text("to replace it, write `{} {}...`", replaced->at.text().substr(0, replaced->at.text().find(' ')),
                  member.name);
    for (const Body* base = body.base; base != nullptr; base = base->base) {
      if (base->owner != nullptr && std::ranges::count(base->owner->parameters, member.name, &Variable::name) > 0) {
        help = text("it is a parameter: write `{}({} = ...)`", base->owner->name, member.name);
      }
    }
    member.value = error(Code::UnknownField, at, text("{} has no field `{}`", noun(type), member.name), help);
  } else if (!field->settable()) {
    member.value = error(Code::UnknownField, at, text("`{}` is computed, and cannot be set", member.name),
                         text("to bound it, write `require {} <= ...`", member.name));
  } else if (field->block != block) {
    member.value = error(Code::Type, at, text("write `{} {}`", member.name, field->block ? "{ ... }" : "= ..."));
  } else if (block) {
    Expr& before = make(Op::Super, field->type, at);
    before.name = member.name;
    before.body = &body;
    member.type = field->type;
    member.value = amend(before, source.body, source.at, context);
  } else {
    if (source.type)
      enforce(make(Op::Literal, annotation(*source.type), source.type->at), field->type, member.name, false);
    member.type = field->type;
    member.value = expect_field(source.values[0], context, *field);
  }
}

const Expr* Checker::lower_task(const syntax::Member& source, const Context* context) {
  const Expr* base = bare(*schema_of(Kind::Task), source.name.at);
  if (source.values.empty()) return amend(*base, source.body, source.at, context);
  const Expr* list = check(source.values[0], context);
  const Context* inside = loop_over(*list, source.extra, context);
  const Expr* task = amend(*base, source.body, source.at, inside);
  Expr& loop = make(Op::Comprehension, Type::list(task->type), source.at, {list, nullptr, task});
  loop.variable = inside->variable;
  return &loop;
}

Statement Checker::lower_link(const syntax::Member& source, const Context* context) {
  // `with { ... }` at the end belongs to the link, though it parses as part of the last operand.
  Syntax far = source.values[1];
  Syntax* last = &far;
  const Syntax* original = &source.values[1];
  for (; last->tag == Syntax::Tag::Binary && !last->parenthesised; original = &original->children[1])
    last = &last->children[1];
  const Expr* settings = bare(*schema_of(Kind::Link), source.at);
  if (last->tag == Syntax::Tag::With) {
    settings = amend(*settings, original->body, last->at, context);
    *last = Syntax(last->children[0]);
  }
  Statement link{Statement::Sort::Link,
                 source.at,
                 {check(source.values[0], context), check(kept_.emplace_back(std::move(far)), context), settings}};
  for (const Expr* end : {link.operands[0], link.operands[1]}) {
    const Type& leaf = end->type.innermost();
    if (!leaf.open() && !leaf.is(Tag::Port))
      error(Code::Type, end->at, text("a link joins ports, but this is {}", end->type.phrase()),
            "add the port's name, as in `nics.net`");
  }
  return link;
}

void Checker::lower_statements(std::span<const syntax::Member> members, const Context* context,
                               std::vector<Statement>& into, bool in_loop) {
  for (const syntax::Member& source : members) {
    const Context* body = innermost_body(context);
    if (body != nullptr && !admits(body_types_.at(body->body), source)) continue;
    if (source.sort == Sort::Require) {
      into.push_back({Statement::Sort::Require,
                      source.at,
                      {expect(source.values[0], context, Type::of(Tag::Bool), "a requirement")},
                      source.extra.text});
    } else if (source.sort == Sort::Link) {
      into.push_back(lower_link(source, context));
    } else if (source.sort == Sort::Edge) {
      Statement edge{Statement::Sort::Edge,
                     source.at,
                     {check(source.values[0], context), check(source.values[1], context), nullptr}};
      for (int i = 0; i < 2; ++i)
        enforce(make(Op::Literal, edge.operands[i]->type.innermost(), source.values[i].at),
                Type::object(only(Kind::Task)), "the end of an edge", false);
      if (source.values.size() > 2)
        edge.operands[2] = expect(source.values[2], context, Type::number(Bytes::kDimension), "carries");
      into.push_back(std::move(edge));
    } else if (source.sort == Sort::For) {
      Statement loop{Statement::Sort::For, source.at, {check(source.values[0], context)}};
      const Context* inside = loop_over(*loop.operands[0], source.name, context);
      loop.variable = inside->variable;
      lower_statements(source.body, inside, loop.nested, true);
      into.push_back(std::move(loop));
    } else if (source.sort == Sort::If) {
      const Expr* condition =
          expect(source.values[0], enter(condition_context(source, *context)), Type::of(Tag::Bool), "a condition");
      for (const bool taken : {true, false}) {
        Statement branch{Statement::Sort::If,
                         source.at,
                         {taken ? condition : &make(Op::Not, condition->type, condition->at, {condition})}};
        lower_statements(taken ? source.body : source.otherwise, context, branch.nested, in_loop);
        if (!branch.nested.empty()) into.push_back(std::move(branch));
      }
    } else if (in_loop) {
      error(Code::Syntax, source.keyword.at,
            text("`{}` would be defined once for each turn of the loop", source.name.text),
            "a `for` block holds `link`, `edge` and `require`; build lists with `[... for x in xs]`");
    }
  }
}

}  // namespace xhs::frontend
