// Lowering what stands at the top level of a file.
#include <algorithm>
#include <utility>

#include "frontend/check/checker.h"

namespace xhs::frontend {
namespace {

using Tag = Type::Tag;

/// An annotation names kinds and sorts; what was inferred may know the template or the choices too.
Type refine(const Type& written, const Type& inferred) {
  const Type& leaf = inferred.innermost();
  const bool richer = leaf.is(Tag::Object) || leaf.is(Tag::Choice) || leaf.is(Tag::Map);
  return richer && assignable(inferred, written) ? inferred : written;
}

}  // namespace

Type Checker::annotation(const Syntax& type) {
  if (type.tag == Syntax::Tag::List) return Type::list(annotation(type.children[0]));
  if (type.tag == Syntax::Tag::Map)
    return Type::map(annotation(type.children[0]).choices, annotation(type.children[1]));
  if (type.tag == Syntax::Tag::Binary) {
    const Type a = annotation(type.children[0]);
    const Type b = annotation(type.children[1]);
    if (a.numeric() && b.numeric())
      return Type::number(type.text == "*" ? a.dimension * b.dimension : a.dimension / b.dimension);
    if (a.is(Tag::Error) || b.is(Tag::Error)) return {};
    return error(Code::Type, type.at, "only dimensions can be multiplied and divided")->type;
  }
  if (const std::optional<Type> known = find_type(type.text)) return *known;
  const std::string near = type.text == "float" ? "did you mean `real`?"
                           : type.text == "str" ? "did you mean `string`?"
                                                : suggest(type.text, type_names());
  return error(Code::UnknownName, type.at, text("there is no type `{}`", type.text), near)->type;
}

const Expr* Checker::annotated(const syntax::Member& source, const Context* context, Type& type) {
  if (!source.type) {
    const Expr* value = check(source.values[0], context);
    type = value->type;
    return value;
  }
  const Type written = annotation(*source.type);
  const Expr* value = expect(source.values[0], context, written, source.name.text, true);
  type = refine(written, value->type);
  return value;
}

void Checker::lower_global(Global& global, Module& module, const syntax::Member& source) {
  const Context* context = lower_parameters(global, enter({&module}), source);
  if (source.count && !global.decision())
    error(Code::Syntax, source.count->at, text("`{}` takes no count", source.keyword.text));
  if (global.sort == Global::Sort::Declaration) {
    lower_declaration(global, context, source);
  } else if (global.decision() || global.sort == Global::Sort::Uncertain) {
    lower_param(global, context, source);
  } else {
    const Global* outer = std::exchange(reporting_, global.sort == Global::Sort::Report ? &global : nullptr);
    global.value = annotated(source, context, global.type);
    reporting_ = outer;
  }
  if (global.sort == Global::Sort::System || global.sort == Global::Sort::Baseline) {
    enforce(*global.value, Type::object(kHardware), global.name, false);
    if (!assignable(global.type, Type::object(kHardware))) global.type = {};
  }
}

const Context* Checker::lower_parameters(Global& global, const Context* context, const syntax::Member& source) {
  for (const syntax::Parameter& parameter : source.parameters) {
    const bool repeated = std::ranges::count(global.parameters, parameter.name.text, &Variable::name) > 0;
    if (repeated)
      error(Code::Duplicate, parameter.name.at,
            text("`{}` already has a parameter `{}`", global.name, parameter.name.text));
    const Type type = annotation(parameter.type);
    const Expr* fallback =
        parameter.fallback ? expect(*parameter.fallback, context, type, parameter.name.text, true) : nullptr;
    context = with_variable(context, parameter.name, type, false);
    space_.variables.back().fallback = fallback;
    global.parameters.push_back(context->variable);
  }
  return context;
}

void Checker::lower_declaration(Global& global, const Context* context, const syntax::Member& source) {
  const std::optional<Kind> kind = find_kind(source.keyword.text);
  const Expr* base = nullptr;
  if (!kind || !among(*kind, kDeclarable)) {
    std::vector<std::string_view> words = {"param",    "sweep",  "require",  "minimize",
                                           "maximize", "report", "override", "uncertain"};
    for (const Schema* schema : all_schemas()) {
      if (among(schema->kind, kDeclarable)) words.push_back(kind_name(schema->kind));
    }
    const std::string near = source.keyword.text == "gpu"      ? "did you mean `accelerator`?"
                             : source.keyword.text == "server" ? "did you mean `node`?"
                                                               : suggest(source.keyword.text, words);
    base = error(Code::UnknownName, source.keyword.at, text("`{}` is not a kind of declaration", source.keyword.text),
                 near);
  } else if (!source.values.empty()) {
    base = check(source.values[0], context, Type::object(only(*kind)));
    if (!assignable(base->type, Type::object(only(*kind)))) {
      base = error(
          Code::Type, base->at,
          text("the base of {} must be one too, but this is {}", with_article(kind_name(*kind)), base->type.phrase()));
    }
  } else if (const Schema* schema = schema_of(*kind)) {
    base = bare(*schema, source.name.at);
  } else {
    base = error(Code::Type, source.name.at, text("{} needs a base", with_article(kind_name(*kind))),
                 text("write `{} {}: {}`", source.keyword.text, global.name,
                      kind == Kind::Workload ? "training { ... }" : "fat_tree(...)"));
  }
  global.value = base;
  global.body = lower_body(source.body, source.at, *base, context, &global);
  global.type = base->type.is(Tag::Error) ? Type{}
                : base->type.is(Tag::Any) ? Type::object(only(*kind))
                                          : type_of(*global.body);
}

void Checker::lower_param(Global& global, const Context* context, const syntax::Member& source) {
  if (source.count) global.count = expect(*source.count, context, Type::of(Tag::Int), "the count");
  const auto one = [&](const Expr& value) {
    return source.count && value.type.is(Tag::List) ? *value.type.element : value.type;
  };
  global.value = check(source.values[0], context);
  Type type = one(*global.value);
  const auto widen = [&](const Type& more, Location at, std::string_view what) {
    const std::optional<Type> both = common_type(type, more);
    if (both) {
      type = *both;
      return;
    }
    error(type.numeric() && more.numeric() ? Code::Dimension : Code::Type, at,
          text("`{}` is {}, but {} {}", global.name, type.phrase(), what, more.phrase()));
  };
  const bool uncertain = global.sort == Global::Sort::Uncertain;
  if (uncertain && source.values.size() == 1) {
    error(Code::Syntax, source.name.at, text("`{}` needs the values that it may take", global.name),
          text("write `uncertain {} = LIKELIEST in LOW..HIGH`, or give a list", global.name));
  }
  if (source.values.size() > 1) {
    const Syntax& domain = source.values[1];
    global.domain = uncertain && domain.tag == Syntax::Tag::Binary && domain.text.starts_with("..")
                        ? range(domain, nullptr, domain.at, context, true)
                        : expect(domain, context, Type::list(Type::of(Tag::Any)), "a domain");
    if (global.domain->type.is(Tag::List)) widen(*global.domain->type.element, global.domain->at, "its domain holds");
  }
  if (const auto setting = settings_.find(&global); setting != settings_.end()) {
    in_setting_ = true;
    const Expr* pin = space_.pinned[&global] = check(setting->second, context);
    in_setting_ = false;
    widen(one(*pin), pin->at, "this is");
  }
  // A point says that the values between whole numbers are meant too: `1.0 in 1.0..2.0`.
  const auto has_point = [](const Expr* bound) {
    return bound != nullptr && bound->op == Op::Literal && bound->at.text().find('.') != std::string_view::npos;
  };
  if (uncertain && type.is(Tag::Int) && global.domain != nullptr &&
      (has_point(global.value) || std::ranges::any_of(global.domain->operands, has_point)))
    type = Type::number();
  global.type = source.count ? Type::list(type) : type;
  if (!source.type) return;
  const Type written = annotation(*source.type);
  enforce(make(Op::Literal, source.count && !written.is(Tag::List) ? type : global.type, global.value->at), written,
          global.name, true);
  global.type = refine(source.count && !written.is(Tag::List) ? Type::list(written) : written, global.type);
}

void Checker::lower_override(Module& module, const syntax::Member& source) {
  const Syntax& target = source.values[0];
  const Context* context = enter({&module});
  if (!module.direct) {
    error(Code::Syntax, source.keyword.at,
          "`override` may stand only in the root file or in one that it imports directly");
    return;
  }
  const Symbol* found = symbol(target, context);
  if (found == nullptr || found->global == nullptr || found->global->sort != Global::Sort::Declaration) {
    if (!check(target, context)->type.is(Tag::Error))
      error(Code::Type, target.at, "only a declaration can be overridden");
    return;
  }
  Global& global = *found->global;
  need(&global, target.at);
  for (const Variable* parameter : global.parameters) context = enter({&module, context, parameter});
  const Body* body = lower_body(source.body, source.at, make(Op::Literal, global.type, target.at), context, &global);
  for (const Member& member : body->members) {
    for (const Body* earlier : global.overrides) {
      const auto other = std::ranges::find(earlier->members, member.name, &Member::name);
      if (other == earlier->members.end()) continue;
      diagnostics_.add({Code::Duplicate,
                        member.at,
                        text("`{}` of `{}` is overridden twice", member.name, global.name),
                        {},
                        {{other->at, "the other override"}}});
    }
  }
  global.overrides.push_back(body);
}

void Checker::lower_root_member(Module& module, const syntax::Member& source) {
  using Sort = syntax::Member::Sort;
  if (source.sort == Sort::Minimize || source.sort == Sort::Maximize) {
    const Expr* value = check(source.values[0], enter({&module}));
    if (!value->type.numeric() && !value->type.open())
      error(Code::Type, value->at, text("a goal must be a number, but this is {}", value->type.phrase()));
    space_.goals.push_back({source.sort == Sort::Maximize, value});
    return;
  }
  const std::function<bool(const syntax::Member&)> only_requires = [&](const syntax::Member& member) {
    if (member.sort == Sort::For || member.sort == Sort::If) {
      return std::ranges::all_of(member.body, only_requires) && std::ranges::all_of(member.otherwise, only_requires);
    }
    if (member.sort != Sort::Require) {
      error(Code::Syntax, member.keyword.at, "at the top level, `for` and `if` hold only `require`",
            "a value is chosen with `if c then a else b`");
      lost_.insert(member.name.text);
    }
    return member.sort == Sort::Require;
  };
  if ((source.sort == Sort::Require || source.sort == Sort::For || source.sort == Sort::If) && only_requires(source)) {
    lower_statements({&source, 1}, enter({&module}), space_.requirements, false);
  }
}

void Checker::read_setting(Module& root, const std::string& setting) {
  const SourceFile* source =
      space_.files.emplace_back(std::make_unique<SourceFile>(std::string(kSettingPath), setting)).get();
  const std::size_t equals = setting.find('=');
  std::string name = setting.substr(0, equals);
  const Location at{source, 0, static_cast<std::uint32_t>(name.size())};
  std::erase(name, ' ');
  std::vector<const Global*> settable = space_.params;
  settable.insert(settable.end(), space_.uncertain.begin(), space_.uncertain.end());
  const auto param = std::ranges::find(settable, name, &Global::name);
  if (equals == std::string::npos) {
    error(Code::Usage, at, "a setting has the form `name=EXPR`");
  } else if (param != settable.end()) {
    if (std::optional<Syntax> value = syntax::parse_setting(*source, diagnostics_))
      settings_[*param] = std::move(*value);
  } else if (!root.incomplete && !lost_.contains(name)) {
    std::vector<std::string_view> names;
    names.reserve(settable.size());
    for (const Global* known : settable) names.push_back(known->name);
    const std::string near = suggest(name, names);
    error(Code::UnknownName, at, text("`{}` has no param or sweep `{}`", root.source->path(), name),
          near.empty() && !names.empty() ? text("it has {}", join({names.begin(), names.end()}, ", ", " and ")) : near);
  }
}

}  // namespace xhs::frontend
