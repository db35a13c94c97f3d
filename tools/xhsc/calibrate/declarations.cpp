#include "tools/xhsc/calibrate/declarations.h"

#include <llvm/ADT/StringRef.h>

#include "ir/space/schema.h"
#include "ir/support/text.h"
#include "ir/support/units.h"

namespace xhs::tools {
namespace {

using runtime::Calibration;
using runtime::Software;

std::string literal(const Field& field, double value) {
  const Dimension dimension = field.type.dimension;
  if (value < 0) return "none";
  if (dimension == Time::kDimension)
    return value >= 1e-3   ? text("{:.4g} ms", value * 1e3)
           : value >= 1e-7 ? text("{:.4g} us", value * 1e6)
                           : text("{:.4g} ns", value * 1e9);
  if (dimension == FlopRate::kDimension) return text("{:.4g} TFLOP/s", value / 1e12);
  if (dimension == Bytes::kDimension) return text("{:.4g} GB", value / 1e9);
  if (field.type.tag == Type::Tag::Int) return text("{:.0f}", value);
  return field.name.ends_with("_error") ? text("{:.1f}%", 100 * value) : text("{:.4g}", value);
}

template <class Profile>
std::string figures(const Profile& own, const Profile& base, std::span<const runtime::Figure<Profile>> all, Kind kind) {
  constexpr std::size_t kWidth = 120;
  std::string out;
  std::string line;
  for (const runtime::Figure<Profile>& figure : all) {
    const Field& field = *schema_of(kind)->find(figure.name);
    const std::string written = literal(field, own.*figure.member);
    if (written == literal(field, base.*figure.member)) continue;
    const std::string member = text("{} = {}", figure.name, written);
    if (!line.empty() && line.size() + member.size() + 2 > kWidth) out += std::exchange(line, {}) + '\n';
    line += (line.empty() ? "  " : "; ") + member;
  }
  return line.empty() ? out : out + line + '\n';
}

std::string flag(std::string_view name, bool own, bool base) {
  return own == base ? "" : text("  {} = {}\n", name, own);
}

/// Rows are strings because a list of so many numbers would take as long to parse as the rest of the library.
std::string table(std::string_view name, const runtime::Residuals& residuals) {
  constexpr std::size_t kRow = std::size_t{runtime::ResidualGrid::kKnots} * runtime::ResidualGrid::kKnots;
  if (residuals == nullptr) return "";
  std::string out = text("  {} = [", name);
  for (std::size_t i = 0; i < residuals->size(); ++i)
    out += text("{}{:.0f}{}", i % kRow == 0 ? "\n    \"" : " ", 100 * std::exp((*residuals)[i]),
                (i + 1) % kRow == 0 ? "\"," : "");
  return out + "\n  ]\n";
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

std::string write_calibrations(const runtime::Fits& fits, const Shelf& shelf, const std::string& origin) {
  if (fits.calibrations.empty()) return "";
  const Calibration generic = runtime::read_calibration(nullptr);
  std::string out =
      "// Written by `xhsc --calibrate`. Use one as `GPU with { calibration = NAME }`, or in an `override`.\n";
  for (const auto& [name, own] : fits.calibrations) {
    out += doc(shelf.declaration(name, Kind::Calibration),
               text("Measurements of `{}`.", llvm::StringRef(name).rsplit("_calibration").first.str()));
    out += text("calibration {} {{\n", name) +
           figures(own, generic, runtime::calibration_figures(), Kind::Calibration) +
           flag("rings_and_trees", own.rings_and_trees, generic.rings_and_trees) +
           table("gemm_residuals", own.gemm_residuals) + table("prefill_residuals", own.prefill_residuals) +
           table("decode_residuals", own.decode_residuals) + source(origin);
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
    out += doc(nullptr, words) + text("calibration {}: {} {{\n", name, system.base) +
           figures(own, base, runtime::calibration_figures(), Kind::Calibration) + source(origin);
  }
  return out;
}

std::string write_software(const runtime::Fits& fits, const Shelf& shelf, const std::string& origin) {
  if (fits.software.empty()) return "";
  const Software generic = runtime::read_software(nullptr);
  std::string out =
      "// Written by `xhsc --calibrate`. A further fit keeps what a framework can do: its flags, `max_zero`, its bytes "
      "for each\n"
      "// weight, `selective_share`, its sizes of batches and blocks, any overlap of 0, and having no "
      "`attention_ceiling`.\n";
  for (const auto& [name, own] : fits.software) {
    out += doc(shelf.declaration(name, Kind::Software), text("Measurements of `{}`.", name)) +
           text("software {} {{\n", name);
    for (const runtime::SoftwareFlag& known : runtime::software_flags())
      out += flag(known.name, own.*known.member, generic.*known.member);
    out += figures(own, generic, runtime::software_figures(), Kind::Software) + source(origin);
  }
  return out;
}

}  // namespace xhs::tools
