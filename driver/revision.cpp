#include "driver/revision.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/Program.h>

#include <filesystem>

#include "driver/output.h"
#include "ir/support/diagnostic.h"
#include "ir/support/text.h"

namespace xhs::driver {
namespace {

namespace fs = std::filesystem;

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
  if (llvm::sys::ExecuteAndWait(*program, arguments, std::nullopt,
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

std::optional<std::string> Revision::object_of(const std::string& path) const {
  const std::string within = resolved(path).lexically_relative(top_);
  if (within.empty() || within == ".." || within.starts_with("../")) return std::nullopt;
  return text("{}:{}", commit_, within == "." ? "" : within);
}

std::optional<std::string> Revision::read(const std::string& path, std::string& why) const {
  const std::optional<std::string> object = object_of(path);
  if (!object) return Disk::read(path, why);
  // The answer is `HASH blob SIZE`, the content, and a line end.
  const std::string reply = path.find('\n') == std::string::npos
                                ? git(top_, {"cat-file", "--batch", "--follow-symlinks"}, *object + '\n').value_or("")
                                : "";
  const auto [head, content] = llvm::StringRef(reply).split('\n');
  if (head.split(' ').second.starts_with("blob ") && !content.empty()) return content.drop_back().str();
  why = text("revision {} has no such file", commit_.substr(0, 12));
  return std::nullopt;
}

std::vector<std::string> Revision::list(const std::string& folder) const {
  const std::optional<std::string> object = object_of(folder);
  if (!object) return Disk::list(folder);
  const std::string reply = git(top_, {"ls-tree", "-z", "--name-only", *object}).value_or("");
  llvm::SmallVector<llvm::StringRef> names;
  llvm::StringRef(reply).split(names, '\0', -1, false);
  return {names.begin(), names.end()};
}

}  // namespace xhs::driver
