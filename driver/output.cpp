#include "driver/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "ir/support/diagnostic.h"
#include "ir/support/text.h"

namespace xhs::driver {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const std::string& path, int cause = errno) {
  fail(Code::Usage, {}, text("cannot write `{}`: {}", path, std::generic_category().message(cause)));
}

bool write_all(int file, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(file, content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    content.remove_prefix(std::max<ssize_t>(0, written));
  }
  return true;
}

}  // namespace

Outputs::~Outputs() {
  for (const auto& [draft, target] : drafts_) ::unlink(draft.c_str());
}

void Outputs::add(const std::string& path, std::string_view content) {
  constexpr mode_t kAnyone = 0666;
  struct stat status{};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  const bool in_place = exists && !S_ISREG(status.st_mode);
  if (exists && ::access(path.c_str(), W_OK) != 0) cannot_write(path);
  std::error_code error;
  const std::string target = exists && !in_place ? fs::canonical(path, error).string() : path;
  const std::string draft = in_place ? path : text("{}.{}.tmp", target, ::getpid());
  const int file = ::open(draft.c_str(), O_WRONLY | O_CLOEXEC | (in_place ? 0 : O_CREAT | O_TRUNC), kAnyone);
  if (file < 0) cannot_write(path);
  if (!in_place) drafts_.emplace_back(draft, target);
  const bool written =
      write_all(file, content) && (!exists || in_place || (::fchmod(file, status.st_mode) == 0 && ::fsync(file) == 0));
  const int cause = errno;
  if (::close(file) != 0 || !written) cannot_write(path, written ? errno : cause);
}

void Outputs::commit() {
  for (; !drafts_.empty(); drafts_.pop_back()) {
    if (::rename(drafts_.back().first.c_str(), drafts_.back().second.c_str()) != 0) cannot_write(drafts_.back().second);
  }
}

void write_file(const std::string& path, std::string_view content) {
  Outputs outputs;
  outputs.add(path, content);
  outputs.commit();
}

void make_folder(const std::string& path) {
  std::error_code error;
  if (!path.empty()) fs::create_directories(path, error);
  if (error) fail(Code::Usage, {}, text("cannot create the folder `{}`: {}", path, error.message()));
}

void check_output(const std::string& path, const std::vector<std::string>& inputs) {
  std::error_code error;
  for (const std::string& input : inputs) {
    if (path == input || fs::equivalent(path, input, error))
      fail(Code::Usage, {}, text("writing `{}` would replace an input or another output", path), "name another file");
  }
  const fs::path folder = fs::path(path).parent_path();
  if (!folder.empty() && !fs::is_directory(folder, error))
    fail(Code::Usage, {}, text("cannot write `{}`: there is no folder `{}`", path, folder.string()));
  if (fs::is_directory(path, error)) cannot_write(path, EISDIR);
  if (!fs::exists(path, error) && ::access(folder.empty() ? "." : folder.c_str(), W_OK) != 0) cannot_write(path);
}

}  // namespace xhs::driver
