#include "tools/lsp/workspace.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Path.h>

#include <filesystem>

#include "driver/identity.h"
#include "driver/output.h"
#include "ir/support/text.h"
#include "tools/lsp/positions.h"

namespace xhs::tools::lsp {
namespace {

namespace fs = std::filesystem;

std::string library_folder() {
  llvm::SmallString<128> cache;
  if (!llvm::sys::path::cache_directory(cache)) llvm::sys::path::system_temp_directory(true, cache);
  return text("{}/xhsc/library-{}/", cache.str().str(), driver::kIdentity.library);
}

}  // namespace

void Workspace::open(const std::string& path, const std::string& uri, std::string content) {
  files_.texts[path] = std::move(content);
  uris_[path] = uri;
  touch(path);
}

void Workspace::close(const std::string& path) {
  files_.texts.erase(path);
  analyses_.erase(path);
  stale_.erase(path);
  uris_.erase(path);
  touch(path);
}

void Workspace::touch(const std::string& path) {
  for (const auto& [own, content] : files_.texts) {
    const auto known = analyses_.find(own);
    // One with errors may have missed the file, and any may have read one that is no spec.
    const bool affected =
        known == analyses_.end() || known->second->diagnostics().failed() || !path.ends_with(".xhs") ||
        std::ranges::any_of(known->second->space().files, [&](const auto& file) { return file->path() == path; });
    if (!affected) continue;
    analyses_.erase(own);
    stale_.insert(own);
  }
}

std::shared_ptr<Analysis> Workspace::analysis(const std::string& path) {
  if (const auto known = analyses_.find(path); known != analyses_.end()) return known->second;
  auto made = std::make_shared<Analysis>(path, driver::read_named(files_, path), files_);
  if (files_.texts.contains(path)) analyses_[path] = made;
  return made;
}

std::set<std::string> Workspace::specs_near(const std::string& path) const {
  constexpr Count kMostEntries = 200'000;
  std::set<std::string> specs = {path};
  for (const auto& [own, content] : files_.texts) specs.insert(own);
  std::vector<std::string> folders = folders_;
  if (std::ranges::none_of(folders, [&](const std::string& folder) { return path.starts_with(folder); }))
    folders.push_back(fs::path(path).parent_path());
  Count seen = 0;
  for (const std::string& folder : folders) {
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
         !error && entry != fs::end(entry) && ++seen < kMostEntries; entry.increment(error)) {
      const std::string name = entry->path().filename();
      if (name.starts_with('.') || name == "node_modules") entry.disable_recursion_pending();
      if (std::error_code unreadable; name.ends_with(".xhs") && entry->is_regular_file(unreadable))
        specs.insert(entry->path().lexically_normal());
    }
  }
  return specs;
}

const std::vector<LibraryPart>& Workspace::library() {
  for (const std::string_view module : library_.empty() ? files_.library_modules() : std::vector<std::string_view>()) {
    const SourceFile source(std::string(module), std::string(*files_.library_module(module)), true);
    Diagnostics none;
    for (const syntax::Member& member : syntax::parse_file(source, none).members) {
      if (member.sort != syntax::Member::Sort::Import && !member.doc.empty())
        library_.push_back(
            {std::string(module), member.name.text, heading_of(member), member.doc, parameters_of(member)});
    }
  }
  return library_;
}

std::string Workspace::uri(const std::string& path) const {
  const auto open = uris_.find(path);
  return open != uris_.end() ? open->second : uri_of(path);
}

std::string Workspace::uri(const SourceFile& file) {
  if (!file.library()) return uri(file.path());
  const std::string path = library_folder() + file.path() + ".xhs";
  if (std::error_code error; !fs::exists(path, error)) {
    driver::make_folder(library_folder());
    driver::write_file(path, file.content());
    fs::permissions(path, fs::perms::owner_read | fs::perms::group_read | fs::perms::others_read, error);
  }
  return uri(path);
}

bool Workspace::in_library(const std::string& path) const { return path.starts_with(library_folder()); }

Map Workspace::location(Location at) { return {{"uri", uri(*at.file)}, {"range", range_of(at)}}; }

std::vector<std::string> parameters_of(const syntax::Member& member) {
  std::vector<std::string> all;
  all.reserve(member.parameters.size());
  for (const syntax::Parameter& parameter : member.parameters)
    all.push_back(text("{}: {}{}{}", parameter.name.text, parameter.type.at.text(), parameter.fallback ? " = " : "",
                       parameter.fallback ? parameter.fallback->at.text() : ""));
  return all;
}

std::string heading_of(const syntax::Member& member) {
  const std::string parameters = member.parameters.empty() ? "" : text("({})", join(parameters_of(member)));
  return member.keyword.at == member.name.at ? member.name.text
                                             : text("{} {}{}", member.keyword.text, member.name.text, parameters);
}

}  // namespace xhs::tools::lsp
