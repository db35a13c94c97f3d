#include "driver/revision.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/Program.h>
#include <unistd.h>

#include <filesystem>

#include "driver/output.h"
#include "ir/support/diagnostic.h"
#include "ir/support/text.h"

namespace xhs::driver {
namespace {

namespace fs = std::filesystem;

/// A hook's variables name its repository relative to where it runs, and would hold for every submodule. Only someone
/// who sets both the repository and its working tree, as whole paths, means them for a call in any folder.
std::vector<llvm::StringRef> environment_for_git(const std::string& folder) {
  const auto is_whole_path = [](const char* name) { return llvm::StringRef(std::getenv(name)).starts_with("/"); };
  std::error_code error;
  const bool meant =
      is_whole_path("GIT_DIR") && is_whole_path("GIT_WORK_TREE") && !fs::exists(fs::path(folder) / ".git", error);
  constexpr llvm::StringRef kLocal[] = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"};
  std::vector<llvm::StringRef> kept;
  for (char* const* variable = environ; *variable != nullptr; ++variable) {
    if (meant || !llvm::is_contained(kLocal, llvm::StringRef(*variable).split('=').first)) kept.emplace_back(*variable);
  }
  return kept;
}

/// What git prints; nothing if it fails.
std::optional<std::string> git(const std::string& folder, std::vector<llvm::StringRef> arguments,
                               const std::string& input = {}) {
  const llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName("git");
  if (!program) fail(Code::Usage, {}, "a revision needs `git`, which is not on the PATH");
  std::array<llvm::SmallString<128>, 2> paths;
  std::array<llvm::FileRemover, 2> removers;
  for (const int i : {0, 1}) {
    if (const std::error_code error = llvm::sys::fs::createTemporaryFile("xhsc", "git", paths[i]))
      fail(Code::Usage, {}, text("cannot make a temporary file: {}", error.message()));
    removers[i].setFile(paths[i]);
  }
  if (!input.empty()) write_file(paths[0].str().str(), input);
  arguments.insert(arguments.begin(), {"git", "-C", folder});
  if (llvm::sys::ExecuteAndWait(*program, arguments, environment_for_git(folder),
                                {paths[0].str(), paths[1].str(), llvm::StringRef()}) != 0)
    return std::nullopt;
  std::string why;
  return Disk().read(paths[1].str().str(), why);
}

fs::path resolved(const std::string& path) {
  std::error_code error;
  const fs::path whole = fs::absolute(path.empty() ? "." : path, error);
  return (fs::weakly_canonical(whole.parent_path(), error) / whole.filename()).lexically_normal();
}

}  // namespace

Revision::Revision(const std::string& inside, const std::string& name) {
  const std::string folder = resolved(inside).parent_path();
  top_ = llvm::StringRef(git(folder, {"rev-parse", "--show-toplevel"}).value_or("")).rtrim('\n');
  if (top_.empty())
    fail(Code::Usage, {}, text("there is no file `{}`, and `{}` is in no git repository", name, inside));
  commit_ = llvm::StringRef(
                git(top_, {"rev-parse", "--verify", "--quiet", "--end-of-options", name + "^{commit}"}).value_or(""))
                .trim();
  if (commit_.empty() || !llvm::all_of(commit_, llvm::isHexDigit))
    fail(Code::Usage, {}, text("`{}` is neither a file nor a git revision", name));
}

std::optional<Revision::Object> Revision::object_of(const std::string& path) const {
  const std::string within = resolved(path).lexically_relative(top_);
  if (within.empty() || within == ".." || within.starts_with("../")) return std::nullopt;
  fs::path repository = top_;
  std::string commit = commit_;
  fs::path inside;
  for (const fs::path& step : fs::path(within == "." ? "" : within)) {
    if (step.empty()) continue;
    inside /= step;
    if (std::error_code error; !fs::exists(repository / inside / ".git", error)) continue;
    // The entry of a submodule is `160000 commit HASH`, a tab and its path.
    const std::string listed =
        git(repository, {"--literal-pathspecs", "ls-tree", commit, "--", inside.native()}).value_or("");
    if (llvm::StringRef entry = listed; entry.consume_front("160000 commit ")) {
      commit = entry.split('\t').first;
      repository /= std::exchange(inside, {});
    }
  }
  return Object{repository, text("{}:{}", commit, inside.string())};
}

std::optional<std::string> Revision::read(const std::string& path, std::string& why) const {
  const std::optional<Object> object = object_of(path);
  if (!object) return Disk::read(path, why);
  // The answer is `HASH blob SIZE`, the content, and a line end.
  const std::string reply =
      path.find('\n') == std::string::npos
          ? git(object->repository, {"cat-file", "--batch", "--follow-symlinks"}, object->name + '\n').value_or("")
          : "";
  const auto [head, content] = llvm::StringRef(reply).split('\n');
  if (head.split(' ').second.starts_with("blob ") && !content.empty()) return content.drop_back().str();
  why = object->repository == top_
            ? text("revision {} has no such file", commit_.substr(0, 12))
            : text("its submodule has no such file at {}, or has not fetched that commit", object->name.substr(0, 12));
  return std::nullopt;
}

std::vector<std::string> Revision::list(const std::string& folder) const {
  const std::optional<Object> object = object_of(folder);
  if (!object) return Disk::list(folder);
  const std::string reply = git(object->repository, {"ls-tree", "-z", "--name-only", object->name}).value_or("");
  llvm::SmallVector<llvm::StringRef> names;
  llvm::StringRef(reply).split(names, '\0', -1, false);
  return {names.begin(), names.end()};
}

}  // namespace xhs::driver
