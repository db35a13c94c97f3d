#include "ir/space/tables/kernel_laws.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include <charconv>

#include "ir/space/fields.h"

namespace xhs::inline ir {
namespace {

constexpr double kMicrosecond = 1e-6;
constexpr double kAny = 1e12;

struct Figure {
  std::string_view name;
  double* value;
  double unit = 1;
  double least = 0;
  double most = kAny;
};

std::array<Figure, 10> figures_of(KernelLaw& law) {
  constexpr double kLeastShare = 1e-6;
  return {{{"overhead", &law.overhead.value, kMicrosecond},
           {"serial", &law.serial_time.value, kMicrosecond},
           {"sort", &law.sort_time.value, kMicrosecond},
           {"expert", &law.expert_time.value, kMicrosecond},
           {"memory", &law.memory_efficiency, 1, kLeastShare, 1},
           {"compute", &law.compute_efficiency, 1, kLeastShare, 1},
           {"tile", &law.tile},
           {"knee", &law.knee, 1, 1},
           {"passes", &law.passes},
           {"side_passes", &law.side_passes}}};
}

template <NamedEnum Enum>
bool read_name(std::string_view word, Enum& value) {
  value = named<Enum>(word);
  return static_cast<std::size_t>(value) < names_of(value).size();
}

bool read_figure(llvm::StringRef word, KernelLaw& law) {
  const auto [name, digits] = word.split('=');
  const std::array figures = figures_of(law);
  const auto* figure = std::ranges::find(figures, std::string_view(name), &Figure::name);
  double number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (figure == figures.end() || error != std::errc() || end != digits.end()) return false;
  *figure->value = number * figure->unit;
  return number >= figure->least && number <= figure->most;
}

KernelLaw read_law(const std::string& row, const FieldSource& source) {
  constexpr std::size_t kNames = 4;
  llvm::SmallVector<llvm::StringRef, 12> words;
  llvm::StringRef(row).split(words, ' ', -1, false);
  const auto refuse = [&](std::string_view what) {
    throw Failure(
        fault_in(*source.owner, source.field->name, Code::Range,
                 text("`{}` holds `{}`, which is not part of a law", source.field->name, what),
                 "a law reads \"experts vllm fp8 fp8 overhead=20 memory=0.9 ...\"; `--calibrate` writes them"));
  };
  KernelLaw law;
  KernelVariant& variant = law.variant;
  if (words.size() < kNames || !read_name(words[0], variant.family) || !read_name(words[2], variant.stored) ||
      !read_name(words[3], variant.arithmetic))
    refuse(row);
  variant.library = words[1];
  for (const llvm::StringRef word : std::span(words).subspan(kNames)) {
    if (!read_figure(word, law)) refuse(word);
  }
  return law;
}

}  // namespace

KernelLaws Codec<KernelLaws>::read(const Value& rows, const FieldSource& source) {
  if (rows.list()->size() == 0) return nullptr;
  std::vector<KernelLaw> laws;
  laws.reserve(rows.list()->runs().size());
  for (const List::Run& run : rows.list()->runs()) laws.push_back(read_law(*run.value.string(), source));
  return std::make_shared<const std::vector<KernelLaw>>(std::move(laws));
}

Value Codec<KernelLaws>::write(const KernelLaws& laws) {
  List rows;
  if (laws == nullptr) return rows;
  KernelLaw plain;
  const std::array usual = figures_of(plain);
  for (KernelLaw law : *laws) {
    const KernelVariant& variant = law.variant;
    std::string row = text("{} {} {} {}", name_of(variant.family), variant.library, name_of(variant.stored),
                           name_of(variant.arithmetic));
    const std::array figures = figures_of(law);
    for (std::size_t i = 0; i < figures.size(); ++i) {
      if (*figures[i].value != *usual[i].value)
        row += text(" {}={:.3g}", figures[i].name, *figures[i].value / figures[i].unit);
    }
    rows.add(std::move(row));
  }
  return rows;
}

Hash Codec<KernelLaws>::hash(Hash seed, const KernelLaws& laws) {
  if (laws == nullptr) return mix(seed, 0);
  for (KernelLaw law : *laws) {
    const auto& [family, library, stored, arithmetic] = law.variant;
    seed = mix(mix(mix(mix_text(seed, library), static_cast<Hash>(family)), static_cast<Hash>(stored)),
               static_cast<Hash>(arithmetic));
    for (const Figure& figure : figures_of(law)) seed = mix_real(seed, *figure.value);
  }
  return seed;
}

}  // namespace xhs::inline ir
