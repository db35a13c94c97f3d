#include "frontend/syntax/convert.h"

namespace xhs::syntax {
namespace {

using P = grammar::XhsParser;
using antlr4::ParserRuleContext;
using antlr4::tree::TerminalNode;
using Sort = Member::Sort;
using Tag = Expr::Tag;

/// The context as one alternative of its rule, or null. Alternatives are final, so comparing types is enough.
template <class Alternative>
Alternative* as(ParserRuleContext* context) {
  return typeid(*context) == typeid(Alternative) ? static_cast<Alternative*>(context) : nullptr;
}

class Converter {
 public:
  Converter(std::span<const Token> tokens, Diagnostics& diagnostics) : tokens_(tokens), diagnostics_(diagnostics) {}

  Member member(P::MemberContext* context) {
    Member m{.at = place(context), .keyword = name(context->start), .doc = token(context->start).doc};
    if (auto* c = as<P::ChoiceContext>(context)) return conditional(c->conditional());
    for (P::ExprContext* value : context->getRuleContexts<P::ExprContext>()) m.values.push_back(expr(value));
    if (auto* c = context->getRuleContext<P::BodyContext>(0)) m.body = body(c);
    if (auto* c = context->getRuleContext<P::CountContext>(0)) m.count = expr(c->expr());
    if (auto* c = context->getRuleContext<P::AnnotationContext>(0)) m.type = type(c->type());
    if (auto* c = context->getRuleContext<P::ParametersContext>(0)) m.parameters = parameters(c);
    if (TerminalNode* first = context->getToken(P::ID, 0)) m.name = name(first);
    if (TerminalNode* second = context->getToken(P::ID, 1)) m.extra = name(second);
    if (TerminalNode* reason = context->getToken(P::STRING, 0)) m.extra = string(reason);
    if (auto* c = context->getRuleContext<P::ModuleContext>(0)) import(context, c, m);
    m.sort = sort(context->start->getType(), m.values.empty());
    return m;
  }

  Expr expr(P::ExprContext* context) {
    if (auto* c = as<P::ParenthesisedContext>(context)) {
      Expr inner = expr(c->expr());
      inner.parenthesised = true;
      inner.at = place(context);
      return inner;
    }
    Expr e{.at = place(context)};
    for (P::ExprContext* child : context->getRuleContexts<P::ExprContext>()) e.children.push_back(expr(child));
    const auto is = [&](Tag tag, Name word = {}) {
      e.tag = tag;
      e.text = std::move(word.text);
      e.text_at = word.at;
    };
    if (as<P::NameContext>(context) != nullptr) is(Tag::Name, name(context->start));
    if (auto* c = as<P::NumberContext>(context)) {
      is(Tag::Number, name(context->start));
      if (c->UNIT() != nullptr) e.unit = name(c->UNIT());
    }
    if (auto* c = as<P::StringContext>(context)) is(Tag::String, string(c->STRING()));
    if (auto* c = as<P::AccessContext>(context)) is(Tag::Field, name(c->ID()));
    if (auto* c = as<P::BinaryContext>(context)) is(Tag::Binary, name(c->op));
    if (auto* c = as<P::UnaryContext>(context)) is(Tag::Unary, name(c->op));
    if (as<P::IndexContext>(context) != nullptr) is(Tag::Index);
    if (as<P::IfThenElseContext>(context) != nullptr) is(Tag::If);
    if (as<P::MapContext>(context) != nullptr) is(Tag::Map);
    if (auto* c = as<P::WithContext>(context)) {
      is(Tag::With);
      e.body = body(c->body());
    }
    if (auto* c = as<P::CallContext>(context)) {
      is(Tag::Call);
      for (P::ArgumentContext* argument : c->argument()) e.children.push_back(named(Tag::Argument, argument));
    }
    if (auto* c = as<P::ListContext>(context)) {
      is(c->clause(0) == nullptr ? Tag::List : Tag::Comprehension);
      for (P::ClauseContext* clause : c->clause()) e.children.push_back(named(Tag::Clause, clause));
    }
    return e;
  }

 private:
  const Token& token(const antlr4::Token* t) const { return tokens_[t->getTokenIndex()]; }
  Location place(ParserRuleContext* c) const {
    return {token(c->start).at.file, token(c->start).at.begin, token(c->stop).at.end};
  }
  Name name(const antlr4::Token* t) const { return {std::string(token(t).at.text()), token(t).at}; }
  Name name(TerminalNode* node) const { return name(node->getSymbol()); }

  Name string(TerminalNode* node) {
    const Name literal = name(node);
    Name content{{}, literal.at};
    for (std::uint32_t i = 1; i + 1 < literal.text.size(); ++i) {
      char c = literal.text[i];
      if (c == '\\') {
        c = literal.text[++i];
        if (c != 'n' && c != 't' && c != '"' && c != '\\') {
          diagnostics_.add({Code::Syntax,
                            {literal.at.file, literal.at.begin + i - 1, literal.at.begin + i},
                            "a string knows only the escapes `\\n`, `\\t`, `\\\"` and `\\\\`",
                            "write paths with `/`"});
        }
        c = c == 'n' ? '\n' : c == 't' ? '\t' : c;
      }
      content.text += c;
    }
    return content;
  }

  static Sort sort(std::size_t first, bool valueless) {
    switch (first) {
      case P::FROM:
      case P::IMPORT: return Sort::Import;
      case P::KIND: return Sort::Declaration;
      case P::OVERRIDE: return Sort::Override;
      case P::FN: return Sort::Function;
      case P::PARAM: return Sort::Param;
      case P::SWEEP: return Sort::Sweep;
      case P::UNCERTAIN: return Sort::Uncertain;
      case P::LET: return Sort::Let;
      case P::REPORT: return Sort::Report;
      case P::PART: return Sort::Part;
      case P::PORT: return Sort::Port;
      case P::FABRIC: return Sort::Fabric;
      case P::LINK: return Sort::Link;
      case P::TASK: return Sort::Task;
      case P::EDGE: return Sort::Edge;
      case P::REQUIRE: return Sort::Require;
      case P::MINIMIZE: return Sort::Minimize;
      case P::MAXIMIZE: return Sort::Maximize;
      case P::FOR: return Sort::For;
      default: return valueless ? Sort::Block : Sort::Field;
    }
  }

  /// An argument or a clause: an optional name, then expressions.
  Expr named(Tag tag, ParserRuleContext* context) {
    Expr e{.tag = tag, .at = place(context)};
    if (TerminalNode* id = context->getToken(P::ID, 0)) {
      e.text = name(id).text;
      e.text_at = name(id).at;
    }
    for (P::ExprContext* child : context->getRuleContexts<P::ExprContext>()) e.children.push_back(expr(child));
    return e;
  }

  std::vector<Member> body(P::BodyContext* context) {
    std::vector<Member> members;
    for (P::MemberContext* m : context->member()) members.push_back(member(m));
    return members;
  }

  Member conditional(P::ConditionalContext* context) {
    Member m{.sort = Sort::If, .at = place(context), .keyword = name(context->start)};
    m.values.push_back(expr(context->expr()));
    m.body = body(context->body(0));
    if (context->body(1) != nullptr) m.otherwise = body(context->body(1));
    if (context->conditional() != nullptr) m.otherwise.push_back(conditional(context->conditional()));
    return m;
  }

  void import(P::MemberContext* context, P::ModuleContext* module, Member& m) {
    m.extra = m.name;
    m.quoted = module->STRING() != nullptr;
    m.name = m.quoted ? string(module->STRING()) : Name{{}, place(module)};
    for (TerminalNode* word : module->ID()) m.name.text += (m.name.text.empty() ? "" : ".") + name(word).text;
    if (auto* list = context->getRuleContext<P::ImportsContext>(0)) {
      for (P::ImportedContext* item : list->imported()) m.imported.push_back({name(item->start), name(item->stop)});
    }
  }

  std::vector<Parameter> parameters(P::ParametersContext* context) {
    std::vector<Parameter> list;
    for (P::ParameterContext* c : context->parameter()) {
      list.push_back({name(c->ID()), type(c->annotation()->type())});
      if (c->expr() != nullptr) list.back().fallback = expr(c->expr());
    }
    return list;
  }

  /// A type reads like an expression: names, `[T]`, `{K: V}`, products and quotients.
  Expr type(P::TypeContext* context) {
    Expr product = factor(context->typeFactor(0));
    for (std::size_t i = 0; i < context->operators.size(); ++i) {
      Expr next{.tag = Tag::Binary, .at = place(context), .text = name(context->operators[i]).text};
      next.children.push_back(std::move(product));
      next.children.push_back(factor(context->typeFactor(i + 1)));
      product = std::move(next);
    }
    return product;
  }

  Expr factor(P::TypeFactorContext* context) {
    const std::size_t first = context->start->getType();
    if (first == P::PAREN_OPEN) return type(context->type(0));
    Expr e{.tag = first == P::ID          ? Tag::Name
                  : first == P::LIST_OPEN ? Tag::List
                                          : Tag::Map,
           .at = place(context),
           .text = name(context->start).text};
    for (P::TypeContext* inner : context->type()) e.children.push_back(type(inner));
    return e;
  }

  std::span<const Token> tokens_;
  Diagnostics& diagnostics_;
};

}  // namespace

Member convert(P::MemberContext& member, std::span<const Token> tokens, Diagnostics& diagnostics) {
  return Converter(tokens, diagnostics).member(&member);
}

Expr convert(P::ExprContext& expr, std::span<const Token> tokens, Diagnostics& diagnostics) {
  return Converter(tokens, diagnostics).expr(&expr);
}

}  // namespace xhs::syntax
