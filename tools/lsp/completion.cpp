// Completion. What is half typed is read from the text before the cursor; the rest of the file, which
// the compiler has checked without that member, gives the names and their types.
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>

#include "frontend/check/checker.h"
#include "ir/support/text.h"
#include "ir/support/units.h"
#include "tools/lsp/features.h"
#include "tools/lsp/positions.h"
#include "tools/lsp/typing.h"

namespace xhs::tools::lsp {
namespace {

using llvm::StringRef;

/// The protocol's CompletionItemKind.
enum Icon : std::uint8_t {
  kFunction = 3,
  kField = 5,
  kVariable = 6,
  kClass = 7,
  kModule = 9,
  kUnit = 11,
  kKeyword = 14,
  kChoice = 20
};

constexpr const char* kUnits[] = {
    "B",     "kB",   "MB",   "GB",   "TB",    "PB",    "KiB",     "MiB",     "GiB",     "TiB",     "MB/s",
    "GB/s",  "TB/s", "Gb/s", "Tb/s", "GFLOP", "TFLOP", "PFLOP",   "GFLOP/s", "TFLOP/s", "PFLOP/s", "W",
    "kW",    "MW",   "J",    "kWh",  "ns",    "us",    "ms",      "s",       "min",     "h",       "days",
    "years", "m",    "km",   "U",    "kg",    "USD",   "USD/kWh", "kg/kWh",  "Hz",      "%"};

/// Drops a bracket that closes the text, with all inside it.
StringRef without_brackets(StringRef words) {
  for (int depth = 0; !words.empty() && (depth > 0 || words.back() == ']' || words.back() == ')');
       words = words.drop_back())
    depth += words.back() == ']' || words.back() == ')' ? 1 : words.back() == '[' || words.back() == '(' ? -1 : 0;
  return words;
}

class Completer {
 public:
  explicit Completer(const Cursor& cursor)
      : cursor_(cursor),
        file_(cursor.file()),
        space_(cursor.analysis.space()),
        word_(word_before(file_, cursor.offset)),
        bodies_(cursor.analysis.bodies_at(word_.begin)) {}

  List run() {
    const StringRef line =
        before(file_, word_.begin).substr(file_.line_text(file_.line(word_.begin)).data() - file_.content().data());
    const StringRef lead = line.rtrim();
    const StringRef last = word_before(file_, end_of(file_, lead)).text();
    if (line.contains("//") || line.count('"') % 2 == 1 || (!word_.text().empty() && llvm::isDigit(word_.text()[0])))
      return {};
    if (line.starts_with("from ") || line.starts_with("import ")) {
      imports(line);
    } else if (line.ends_with(".") && !line.ends_with("..")) {
      members_of(line.drop_back());
    } else if (!last.empty() && llvm::isDigit(last[0]) && lead.size() < line.size()) {
      units(lead);
    } else if ((lead.empty() || lead.ends_with(";") || lead.ends_with("{")) && !open_call(file_, word_.begin)) {
      member_starts();
    } else {
      values(lead);
    }
    return std::move(items_);
  }

 private:
  /// The order of these calls is that of the list.
  void add(std::string_view label, Icon icon, std::string detail = {}, std::string_view doc = {},
           const Map& more = {}) {
    if (label.empty() || !offered_.insert(label).second) return;
    Map item{{"label", std::string(label)}, {"kind", int{icon}}, {"sortText", text("{:04}", offered_.size())}};
    if (!detail.empty()) item.set("detail", std::move(detail));
    if (!doc.empty()) item.set("documentation", std::string(doc));
    item.set_all(more);
    items_.add(std::move(item));
  }

  void add_field(const Field& field, bool to_set) {
    add(field.name, kField, field.type.name(), field.doc,
        to_set ? Map{{"insertText", text("{} {} ", field.name, field.block ? "{" : "=")}} : Map{});
  }

  void add_members(const Body* body) {
    for (; body != nullptr; body = body->base) {
      for (const Member& member : body->members) {
        if (member.field == nullptr)
          add(member.name, kField, member.sort == Member::Sort::Port ? "port" : member.type.name());
      }
    }
  }

  void imports(StringRef line) {
    const auto [head, names] = line.split(" import ");
    if (head.size() < line.size()) {
      for (const LibraryPart& part : cursor_.workspace.library()) {
        if (head.drop_front(5).trim() == part.module) add(part.name, kClass, part.heading, part.doc);
      }
      return;
    }
    if (line.count(' ') > 1) return add("import", kKeyword);
    for (const std::string_view module : cursor_.workspace.files().library_modules())
      add(line.ends_with("std.") ? module.substr(4) : module, kModule);
  }

  /// The type that the text before the cursor asks for, if it ends in `name =` or stands in a call.
  Type expected(StringRef lead) const {
    const std::optional<OpenCall> call = open_call(file_, word_.begin);
    if (const Schema* schema = call ? find_schema(call->callee) : nullptr) {
      const Field* field = call->named.empty() && call->position < count_of(schema->fields)
                               ? &schema->fields[call->position]
                               : schema->find(call->named);
      return field != nullptr ? field->type : Type{};
    }
    if (const Global* callee = call ? visible(space_, call->callee) : nullptr) {
      for (int i = 0; i < count_of(callee->parameters); ++i) {
        if (call->named.empty() ? i == call->position : call->named == callee->parameters[i]->name)
          return callee->parameters[i]->type;
      }
    }
    const std::size_t equals = lead.rfind('=');
    if (equals == StringRef::npos || bodies_.empty() || bodies_[0]->schema == nullptr) return {};
    const Field* field =
        bodies_[0]->schema->find(word_before(file_, end_of(file_, lead.take_front(equals).rtrim())).text());
    return field != nullptr ? field->type : Type{};
  }

  void units(StringRef lead) {
    const Type wanted = expected(lead).innermost();
    for (const bool fitting : {true, false}) {
      for (const char* unit : kUnits) {
        const std::optional<Unit> known = parse_unit(unit);
        if (known && (wanted.numeric() && known->dimension == wanted.dimension) == fitting)
          add(unit, kUnit, dimension_name(known->dimension));
      }
    }
  }

  void member_starts() {
    if (bodies_.empty()) {
      for (const char* word : {"system", "param", "sweep", "uncertain", "let", "fn", "from", "import", "override",
                               "require", "minimize", "maximize", "report", "baseline"})
        add(word, kKeyword);
      for (const Schema* schema : all_schemas()) {
        if (among(schema->kind, kDeclarable)) add(kind_name(schema->kind), kKeyword);
      }
      return;
    }
    const Schema* schema = bodies_[0]->schema;
    for (std::size_t i = 0; schema != nullptr && i < schema->fields.size(); ++i) {
      const Field& field = schema->fields[i];
      if (field.settable() && bodies_[0]->find(field.name) == nullptr) add_field(field, true);
    }
    add_members(bodies_[0]->base);
    const bool container = schema == nullptr || among(schema->kind, kContainers);
    for (const char* word : {"part", "link", "fabric"}) add(container ? word : "", kKeyword);
    for (const char* word : {"task", "edge"}) add(schema != nullptr && schema->name == "tasks" ? word : "", kKeyword);
    add(schema == nullptr || among(schema->kind, kDevices) ? "port" : "", kKeyword);
    for (const char* word : {"let", "require", "for", "if"}) add(word, kKeyword);
  }

  /// The parameters and loop variables of the member of the file that the cursor is in.
  std::vector<const Variable*> variables() const {
    int line = file_.line(word_.begin);
    while (line > 1 && (file_.line_text(line).empty() || !llvm::isAlpha(file_.line_text(line)[0]))) --line;
    std::vector<const Variable*> found;
    for (const Variable& variable : space_.variables) {
      if (variable.at.file == &file_ && file_.line(variable.at.begin) >= line &&
          file_.line(variable.at.begin) <= file_.line(word_.begin))
        found.push_back(&variable);
    }
    return found;
  }

  void values(StringRef lead) {
    const Type wanted = expected(lead).innermost();
    for (const std::string_view choice : wanted.choices.names()) add(choice, kChoice);
    if (const std::optional<OpenCall> call = open_call(file_, word_.begin); call && call->named.empty()) {
      const Schema* schema = find_schema(call->callee);
      const Global* callee = visible(space_, call->callee);
      for (std::size_t i = 0; schema != nullptr && i < schema->fields.size(); ++i) add_field(schema->fields[i], true);
      for (std::size_t i = 0; callee != nullptr && i < callee->parameters.size(); ++i)
        add(callee->parameters[i]->name + " =", kField, callee->parameters[i]->type.name());
    }
    for (const Variable* variable : variables()) add(variable->name, kVariable, variable->type.name());
    for (const Body* body : bodies_) add_members(body);
    for (const Global& global : space_.globals) {
      if (global.listed || global.at.users())
        add(global.name,
            global.sort == Global::Sort::Function ? kFunction
            : global.body != nullptr              ? kClass
                                                  : kVariable,
            global.type.name(), global.doc);
    }
    for (const Schema* schema : all_schemas()) {
      if (schema->constructor || schema->kind == Kind::Workload)
        add(schema->name, kClass, std::string(kind_name(schema->kind)), schema->doc);
    }
    for (const Builtin& builtin : all_builtins()) add(builtin.name, kFunction, {}, builtin.doc);
    for (const char* word : {"true", "false", "none"}) add(word, kKeyword);
    // One edit serves all the parts of a module, with the name put in.
    std::map<std::string, Map> edits;
    for (const LibraryPart& part : cursor_.workspace.library()) {
      const auto [entry, added] = edits.try_emplace(part.module);
      if (added) entry->second = import_edit(cursor_.analysis, part.module, "@");
      Map edit = entry->second;
      std::string inserted = *edit.field("newText")->string();
      edit.set("newText", inserted.replace(inserted.find('@'), 1, part.name));
      add(part.name, kClass, text("{}, from {}", part.heading, part.module), part.doc,
          {{"additionalTextEdits", List{std::move(edit)}}});
    }
  }

  /// The type of a chain such as `system.racks[0].servers`.
  Type type_of(StringRef chain) const {
    chain = without_brackets(chain);
    const std::string_view name = word_before(file_, end_of(file_, chain)).text();
    const StringRef owner = chain.drop_back(name.size());
    const auto in = [&](const Body* shape, const Schema* schema) {
      const Field* field = schema != nullptr ? schema->find(name) : nullptr;
      const Member* member = frontend::find_member(shape, name);
      return member != nullptr && !member->type.open() ? member->type : field != nullptr ? field->type : Type{};
    };
    if (owner.ends_with(".") && !owner.ends_with("..")) {
      const Type outer = type_of(owner.drop_back()).innermost();
      return in(outer.shape, outer.schema);
    }
    for (const Body* body : bodies_) {
      if ((name == "self" || name == "super") && body->schema != nullptr)
        return Type::object(*body->schema, name == "self" ? body : body->base);
      if (Type found = in(body, nullptr); !found.open()) return found;
    }
    for (const Variable* variable : variables()) {
      if (variable->name == name) return variable->type;
    }
    const Global* global = visible(space_, name);
    return global != nullptr ? global->type : Type{};
  }

  void members_of(StringRef chain) {
    const Type type = type_of(chain).innermost();
    add_members(type.shape);
    // Where only binding tells the template, any of its kind may be meant.
    for (const Body& body : space_.bodies) {
      if (type.shape == nullptr && body.schema != nullptr &&
          among(body.schema->kind, type.open() ? kHardware : type.kinds))
        add_members(&body);
    }
    for (const Schema* schema : type.open() ? std::vector<const Schema*>() : frontend::schemas_of(type)) {
      for (const Field& field : schema->fields) add_field(field, false);
    }
  }

  const Cursor& cursor_;
  const SourceFile& file_;
  const Space& space_;
  Location word_;
  std::vector<const Body*> bodies_;
  llvm::StringSet<> offered_;
  List items_;
};

}  // namespace

List completions(const Cursor& cursor) { return Completer(cursor).run(); }

}  // namespace xhs::tools::lsp
