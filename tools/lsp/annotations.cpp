// What the editor shows over and beside the text: hover, inlay hints and colours.
#include "frontend/syntax/words.h"
#include "ir/space/fields.h"
#include "ir/space/structure.h"
#include "ir/support/text.h"
#include "tools/lsp/features.h"
#include "tools/lsp/positions.h"
#include "tools/text/markdown.h"

namespace xhs::tools::lsp {
namespace {

/// `10.2 kW, 312,000 USD, 8 GPUs`; empty if the container cannot be built.
std::string totals_of(Analysis& analysis, Object& container) {
  std::vector<std::string> figures;
  Diagnostics ignored;
  try {
    attempt(ignored, [&] {
      const auto add = [&](const auto& sum) {
        if (sum.missing.empty() || sum.known.value > 0)
          figures.push_back((sum.missing.empty() ? "" : "over ") + show(sum.known));
      };
      constexpr Aspects kShown = kPower | kCost | kCensus;
      const ContainerTotals totals = analysis.design()->totals().of(bind_part(container, kShown), kShown);
      add(totals.power);
      add(totals.cost);
      if (totals.accelerator_count > 0) figures.push_back(counted(totals.accelerator_count, "GPU"));
    });
  } catch (const NeedsResults&) {
    return "";
  }
  return join(figures);
}

std::optional<Value> member_of(Analysis& analysis, const Value& owner, std::string_view name) {
  std::optional<Value> value;
  Diagnostics ignored;
  try {
    if (owner.object() != nullptr)
      attempt(ignored, [&] { value = analysis.design()->evaluator().member(*owner.object(), name, {}); });
  } catch (const NeedsResults&) {
    return std::nullopt;
  }
  return value;
}

/// An instance is shown by its totals or its main figures.
std::string describe_value(Analysis& analysis, const Value& value) {
  constexpr std::size_t kLongest = 400;
  Object* object = value.object();
  std::string words = object != nullptr ? object->label() : show(value);
  if (words.size() > kLongest) words = words.substr(0, words.rfind(' ', kLongest)) + " ...";
  std::string out = "= " + markdown_text(words);
  if (const Domain* domain = value.domain()) return text("{}: {} values", out, show(Value(domain->size())));
  if (is_structure(value)) out += text(" ({})", markdown_text(outline(value)));
  if (object != nullptr && is_container(*object)) return text("{}: {}", out, totals_of(analysis, *object));
  for (const char* name : {"flops", "memory", "bandwidth", "capacity", "power", "cost", "parameters"}) {
    const std::optional<Value> figure =
        object != nullptr && object->schema->find(name) != nullptr ? member_of(analysis, value, name) : std::nullopt;
    if (figure && !figure->none()) out += text("\n- {}: {}", name, markdown_text(show(*figure)));
  }
  return out;
}

/// The instance that a member is read from or written in, where there is just one.
std::optional<Value> owner_of(Analysis& analysis, const Use& use) {
  if (use.expr != nullptr && use.expr->op == Op::Field) return analysis.value_of(*use.expr->operands[0]);
  const Body* body = use.body != nullptr                                 ? use.body
                     : use.expr != nullptr && use.expr->op == Op::Member ? use.expr->body
                                                                         : nullptr;
  return body != nullptr && body->owner != nullptr ? analysis.value_of(*body->owner) : std::nullopt;
}

std::string heading(Analysis& analysis, const Use& use) {
  if (use.global != nullptr) {
    for (const syntax::Member& member : analysis.tree(*use.global->at.file).members) {
      if (member.name.at == use.global->at && member.name.text == use.global->name)
        return member.sort == syntax::Member::Sort::Declaration
                   ? heading_of(member)
                   : text("{}: {}", heading_of(member), use.global->type.name());
    }
  }
  if (use.schema != nullptr) return text("{} {}", kind_name(use.schema->kind), use.schema->name);
  const Type* type = use.field != nullptr      ? &use.field->type
                     : use.variable != nullptr ? &use.variable->type
                     : use.member != nullptr   ? &use.member->type
                     : use.expr != nullptr     ? &use.expr->type
                                               : nullptr;
  return type != nullptr ? text("{}: {}", use.at.text(), type->name()) : std::string(use.at.text());
}

std::string_view token_type(const Use& use) {
  if (use.module != nullptr) return "namespace";
  if (use.variable != nullptr) return "parameter";
  if (use.builtin != nullptr || (use.global != nullptr && use.global->sort == Global::Sort::Function))
    return "function";
  if (use.schema != nullptr || (use.global != nullptr && use.global->sort == Global::Sort::Declaration)) return "class";
  return use.global != nullptr ? "variable" : "property";
}

}  // namespace

Value hover(const Cursor& cursor) {
  Analysis& analysis = cursor.analysis;
  const Use* use = analysis.use_at(cursor.offset);
  if (use == nullptr || use->module != nullptr) return {};
  std::vector<std::string> parts = {text("```xhs\n{}\n```", heading(analysis, *use))};
  const std::string_view doc = use->global != nullptr    ? use->global->doc
                               : use->field != nullptr   ? use->field->doc
                               : use->schema != nullptr  ? use->schema->doc
                               : use->builtin != nullptr ? use->builtin->doc
                                                         : "";
  if (!doc.empty()) parts.emplace_back(doc);
  const std::optional<Value> owner = owner_of(analysis, *use);
  std::optional<Value> value = use->expr != nullptr     ? analysis.value_of(*use->expr)
                               : use->global != nullptr ? analysis.value_of(*use->global)
                                                        : std::nullopt;
  if (!value && owner && (use->field == nullptr || !use->field->block))
    value = member_of(analysis, *owner, use->at.text());
  if (!value && use->defines && use->member != nullptr && use->member->value != nullptr)
    value = analysis.value_of(*use->member->value);
  if (value) parts.push_back(describe_value(analysis, *value));
  const Value origin = value && value->object() != nullptr ? *value : owner.value_or(Value());
  if (origin.object() != nullptr && origin.object()->schema->find("source") != nullptr) {
    if (const std::optional<Value> source = member_of(analysis, origin, "source");
        source && source->string() != nullptr)
      parts.push_back("Source: " + markdown_text(*source->string()));
  }
  if (const Location at = analysis.definition(*use); at.file != nullptr && at.file != &analysis.file())
    parts.push_back("From " + markdown_text(at.file->path()));
  return Map{{"contents", Map{{"kind", "markdown"}, {"value", join(parts, "\n\n")}}}, {"range", range_of(use->at)}};
}

/// A template gets the figures of its first instance in the system, or else those at its defaults.
List inlay_hints(Analysis& analysis) {
  List hints;
  if (analysis.design() == nullptr) return hints;
  std::map<const Global*, Object*> instances;
  const std::optional<Value> system =
      analysis.space().system != nullptr ? analysis.value_of(*analysis.space().system) : std::nullopt;
  if (system && !totals_of(analysis, *system->object()).empty()) {
    for (Object* part : instances_in(*system->object())) instances.try_emplace(part->declaration(), part);
  }
  for (const Global& global : analysis.space().globals) {
    if (global.at.file != &analysis.file() || global.value == nullptr || !global.type.is(Type::Tag::Object) ||
        (global.type.kinds & kContainers) == 0)
      continue;
    Object* object =
        instances.contains(&global) ? instances[&global] : analysis.value_of(global).value_or(Value()).object();
    const std::string figures = object != nullptr && is_container(*object) ? totals_of(analysis, *object) : "";
    if (figures.empty()) continue;
    const std::string_view line = analysis.file().line_text(analysis.file().line(global.at.begin));
    hints.add(
        Map{{"position", position_of(analysis.file(), static_cast<std::uint32_t>(line.data() + line.size() -
                                                                                 analysis.file().content().data()))},
            {"label", figures},
            {"tooltip", object->label()},
            {"paddingLeft", true}});
  }
  return hints;
}

List semantic_tokens(Analysis& analysis) {
  using Sort = syntax::Word::Sort;
  const SourceFile& file = analysis.file();
  List data;
  int last_line = 1;
  Count last_column = 0;
  for (const auto& [sort, at] : syntax::words_of(file)) {
    const Use* use = sort == Sort::Name ? analysis.use_at(at.begin + 1) : nullptr;
    const std::string_view type = sort == Sort::Comment                        ? "comment"
                                  : sort == Sort::Keyword                      ? "keyword"
                                  : sort == Sort::Number                       ? "number"
                                  : sort == Sort::String                       ? "string"
                                  : sort == Sort::Sign                         ? ""
                                  : use != nullptr                             ? token_type(*use)
                                  : sort == Sort::Unit || find_type(at.text()) ? "type"
                                  : all_choices().contains(at.text()) || at.text() == "true" || at.text() == "false"
                                      ? "enumMember"
                                      : "";
    // A token may not span lines.
    for (int line = file.line(at.begin); !type.empty() && line <= file.line(at.end - 1); ++line) {
      const std::string_view words = file.line_text(line);
      const Count start = words.data() - file.content().data();
      const Count first = std::max<Count>(0, at.begin - start);
      const Count column = units_in(words.substr(0, first));
      const Count length = units_in(words.substr(first, at.end - start - first));
      if (length == 0) continue;
      for (const Count number :
           {Count{line - last_line}, line == last_line ? column - last_column : column, length,
            Count{std::ranges::find(kTokenTypes, type) - kTokenTypes}, Count{use != nullptr && use->defines ? 1 : 0}})
        data.add(number);
      last_line = line;
      last_column = column;
    }
  }
  return data;
}

}  // namespace xhs::tools::lsp
