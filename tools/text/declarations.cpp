#include "tools/text/declarations.h"

#include <llvm/ADT/StringRef.h>

#include "ir/space/tables/calibrations.h"
#include "ir/support/text.h"
#include "ir/support/units.h"

namespace xhs::tools {
namespace {

/// A number or `none`, in the unit and to the digits that suit its field.
std::string literal(const Field& field, const Value& parameter) {
  if (parameter.none()) return "none";
  const auto [value, dimension] = *parameter.number();
  if (dimension == Time::kDimension)
    return value >= 1e-3   ? text("{:.4g} ms", value * 1e3)
           : value >= 1e-7 ? text("{:.4g} us", value * 1e6)
                           : text("{:.4g} ns", value * 1e9);
  if (dimension == FlopRate::kDimension) return text("{:.4g} TFLOP/s", value / 1e12);
  if (dimension == Bytes::kDimension) return text("{:.4g} GB", value / 1e9);
  if (field.type.tag == Type::Tag::Int) return text("{:.0f}", value);
  return field.name.ends_with("_error") ? text("{:.1f}%", 100 * value) : text("{:.4g}", value);
}

/// The members of a declaration that differ from its base, as lines of source.
struct Differences {
  std::string numbers;
  std::string flags;
  std::string tables;
};

template <class Profile>
Differences differences(const Profile& own, const Profile& base) {
  constexpr std::size_t kWidth = 120;
  const Map own_values = to_map(own);
  const Map base_values = to_map(base);
  Differences out;
  std::string line;
  for (const Field& field : fields_of(Of<Profile>{})) {
    const Value& value = *own_values.field(field.name);
    const Value& inherited = *base_values.field(field.name);
    if (equal(value, inherited)) continue;
    if (value.boolean() != nullptr) {
      out.flags += text("  {} = {}\n", field.name, show(value));
    } else if (value.string() != nullptr || is_held_as<std::vector<std::string>>(field)) {
      out.flags += text("  {} = {}\n", field.name, show_exactly(value));
    } else if (value.list() != nullptr) {
      out.tables += text("  {} = [", field.name);
      for (const Value& row : value.list()->values()) out.tables += text("\n    {},", show_exactly(row));
      out.tables += "\n  ]\n";
    } else if (literal(field, value) != literal(field, inherited)) {
      const std::string member = text("{} = {}", field.name, literal(field, value));
      if (!line.empty() && line.size() + member.size() + 2 > kWidth) out.numbers += std::exchange(line, {}) + '\n';
      line += (line.empty() ? "  " : "; ") + member;
    }
  }
  if (!line.empty()) out.numbers += line + '\n';
  return out;
}

std::string doc(const Global* known, const std::string& otherwise) {
  std::string out;
  llvm::StringRef rest = known != nullptr && !known->doc.empty() ? known->doc : otherwise;
  for (llvm::StringRef line; !rest.empty(); out += text("/// {}\n", line.str()))
    std::tie(line, rest) = rest.split('\n');
  return '\n' + out;
}

std::string source(const std::string& origin) {
  return text("  source = {}\n}}\n", quote("xhsc --calibrate " + origin));
}

}  // namespace

std::string write_calibrations(const runtime::Fits& fits, const driver::LibraryCatalogue& catalogue,
                               const std::string& origin) {
  if (fits.calibrations.empty()) return "";
  std::string out =
      "// Written by `xhsc --calibrate`. Use one as `GPU with { calibration = NAME }`, or in an `override`.\n";
  for (const auto& [name, own] : fits.calibrations) {
    out += doc(catalogue.declaration(name, Kind::Calibration),
               text("Measurements of `{}`.", llvm::StringRef(name).rsplit("_calibration").first.str()));
    const Differences members = differences(own, generic_calibration());
    out += text("calibration {} {{\n", name) + members.numbers + members.flags + members.tables + source(origin);
  }
  for (const auto& [name, system] : fits.systems) {
    const Calibration& base = fits.calibrations.at(system.base);
    Calibration own = system.calibration;
    own.sustained = base.sustained;  // which was fitted later
    std::string words = text("The collectives of `{}`.", llvm::StringRef(name).rsplit("_calibration").first.str());
    if (system.domain > 0) words += text(" Its runs suggest domains of {} GPUs.", system.domain);
    if (system.inferred_nic)
      words += text(" Give it a network of {:.0f} Gb/s for each GPU, as inferred from its runs.",
                    system.inferred_nic->value * 8e-9);
    out += doc(nullptr, words) + text("calibration {}: {} {{\n", name, system.base) + differences(own, base).numbers +
           source(origin);
  }
  return out;
}

std::string write_software(const runtime::Fits& fits, const driver::LibraryCatalogue& catalogue,
                           const std::string& origin) {
  if (fits.software.empty()) return "";
  std::string out =
      "// Written by `xhsc --calibrate`. A further fit keeps what a framework can do: its flags, `max_zero`, its bytes "
      "for each\n"
      "// weight, `selective_share`, its sizes of batches and blocks, any overlap of 0, and having no "
      "`attention_ceiling`.\n";
  for (const auto& [name, own] : fits.software) {
    out += doc(catalogue.declaration(name, Kind::Software), text("Measurements of `{}`.", name)) +
           text("software {} {{\n", name);
    const Differences members = differences(own, generic_software());
    out += members.flags + members.numbers + source(origin);
  }
  return out;
}

}  // namespace xhs::tools
