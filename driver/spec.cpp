#include "driver/spec.h"

#include <llvm/ADT/StringRef.h>

#include "driver/disk.h"
#include "passes/binding/binding.h"

namespace xhs::driver {
namespace {

/// Notes each file that is read through it.
class Recorder final : public FileProvider {
 public:
  Recorder(const FileProvider& files, std::map<std::string, std::string>& texts) : files_(files), texts_(texts) {}

  std::optional<std::string> read(const std::string& path, std::string& why) const override {
    std::optional<std::string> content = files_.read(path, why);
    if (content) texts_[path] = *content;
    return content;
  }
  std::vector<std::string> list(const std::string& folder) const override { return files_.list(folder); }
  std::optional<std::string_view> library_module(std::string_view name) const override {
    return files_.library_module(name);
  }
  std::vector<std::string_view> library_modules() const override { return files_.library_modules(); }

 private:
  const FileProvider& files_;
  std::map<std::string, std::string>& texts_;
};

/// Nothing unless exactly one value of the domain is written so.
std::optional<Count> place_in(const std::vector<Value>& domain, std::string_view spelling) {
  const auto is_spelt_so = [&](const Value& value) { return show_exactly(value) == spelling; };
  if (std::ranges::count_if(domain, is_spelt_so) != 1) return std::nullopt;
  return std::ranges::find_if(domain, is_spelt_so) - domain.begin();
}

}  // namespace

Spec::Spec(const std::string& path, const FileProvider& files, const std::vector<std::string>& settings) : path_(path) {
  const Recorder recorder(files, texts_);
  compilation_ = frontend::compile(path, read_named(recorder, path), recorder, settings);
}

bool Spec::is_current(const FileProvider& files) const {
  return std::ranges::all_of(texts_, [&](const auto& file) {
    std::string why;
    return files.read(file.first, why) == file.second;
  });
}

std::optional<Point> Spec::point_of(std::span<const std::string> settings) const {
  const std::vector<const Global*>& params = space().params;
  passes::Binding binding(space(), {});
  Point point{.places = std::vector<std::vector<Count>>(params.size())};
  for (const std::string& setting : settings) {
    const auto [name, spelling] = llvm::StringRef(setting).split('=');
    const auto found = std::ranges::find(params, name.trim().str(), &Global::name);
    if (found == params.end()) return std::nullopt;
    const Global& param = **found;
    std::vector<Count>& places = point.places[found - params.begin()];
    if (!places.empty() || param.count != nullptr || param.domain == nullptr || param.domain->stage != Stage::Constant)
      return std::nullopt;
    std::optional<Count> place;
    Diagnostics ignored;  // a compilation with the setting reports them
    attempt(ignored, [&] { place = place_in(binding.evaluator().domain(param).values, spelling.trim()); });
    if (!place) return std::nullopt;
    places = {*place};
  }
  return point;
}

SpecPoint SpecCache::open(const std::string& path, const FileProvider& files,
                          const std::vector<std::string>& settings) {
  std::shared_ptr<const Spec> spec;
  {
    const std::lock_guard lock(mutex_);
    if (kept_ == nullptr || kept_->diagnostics().failed() || !kept_->is_current(files))
      kept_ = std::make_shared<const Spec>(path, files);
    spec = kept_;
  }
  if (settings.empty()) return {spec};
  if (std::optional<Point> point = spec->diagnostics().failed() ? std::nullopt : spec->point_of(settings))
    return {spec, std::move(*point)};
  return {std::make_shared<const Spec>(path, files, settings)};
}

std::string import_all(const FileProvider& files, std::string_view module) {
  const frontend::Compilation bare = frontend::compile("list", text("import {} as listed", module), files);
  std::vector<std::string> names;
  for (const Global& global : bare.space->globals) {
    if (global.at.file != nullptr && global.at.file->path() == module) names.push_back(global.name);
  }
  return text("from {} import {}\n", module, join(names));
}

}  // namespace xhs::driver
