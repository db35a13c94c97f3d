#include "driver/disk.h"

#include <fcntl.h>
#include <llvm/ADT/ScopeExit.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/SHA256.h>
#include <llvm/Support/xxhash.h>
#include <algorithm>

#include "frontend/readers/chakra.h"
#include "frontend/readers/matrix_market.h"
#include "frontend/readers/requests.h"
#include "frontend/readers/workflow.h"
#include "ir/support/diagnostic.h"
#include "ir/support/limits.h"
#include "stdlib/embedded.h"

namespace xhs::driver {
namespace {

namespace fs = std::filesystem;

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

std::optional<std::string> Disk::read(const std::string& path, std::string& why) const {
  std::optional<std::string> content = read_plainly(path, why);
  if (!content || !keeps_hashes_) return content;
  std::string hash = llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(*content)), true);
  const std::lock_guard lock(hashes_mutex_);
  hashes_.try_emplace(path, std::move(hash));
  return content;
}

std::vector<Input> Disk::inputs() const {
  const std::lock_guard lock(hashes_mutex_);
  std::vector<Input> all;
  all.reserve(hashes_.size());
  for (const auto& [path, hash] : hashes_) all.push_back({path, hash});
  return all;
}

std::optional<std::string> Disk::read_plainly(const std::string& path, std::string& why) const {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  struct stat status{};
  const auto close = llvm::make_scope_exit([&] {
    if (file >= 0) ::close(file);
  });
  if (file < 0 || ::fstat(file, &status) != 0) {
    why = last_error();
    return std::nullopt;
  }
  if (S_ISCHR(status.st_mode)) {
    why = "it is a device, not a file";
    return std::nullopt;
  }
  // The compiler refuses a spec by its length, so the rest of a longer one is not read.
  if (path.ends_with(".xhs") && status.st_size > limits::kSpecBytes) return std::string(limits::kSpecBytes + 1, ' ');
  constexpr std::size_t kChunk = 1 << 16;
  std::string content;
  std::size_t size = 0;
  while (std::max<Count>(status.st_size, static_cast<Count>(size)) <= limits::kDataBytes) {
    if (size == content.size())
      content.resize(size == 0 && status.st_size > 0 ? status.st_size + 1 : std::max(kChunk, 2 * size));
    const ssize_t got = ::read(file, content.data() + size, content.size() - size);
    if (got == 0) {
      content.resize(size);
      return content;
    }
    if (got < 0 && errno != EINTR) {
      why = last_error();
      return std::nullopt;
    }
    size += std::max<ssize_t>(0, got);
  }
  fail(Code::Limit, {}, text("`{}` is larger than {} bytes", path, grouped(limits::kDataBytes)));
}

std::vector<std::string> Disk::list(const std::string& folder) const {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  return names;
}

std::optional<std::string_view> Disk::library_module(std::string_view name) const {
  for (const stdlib::File& file : stdlib::files()) {
    if (file.name == name) return file.content;
  }
  return std::nullopt;
}

std::vector<std::string_view> Disk::library_modules() const {
  std::vector<std::string_view> names;
  for (const stdlib::File& file : stdlib::files()) {
    if (file.name.starts_with("std.")) names.push_back(file.name);
  }
  return names;
}

template <class Data, class Reader>
std::shared_ptr<const Data> Disk::once(const std::string& key, Reader reader) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const void>& data = known_[key];
  if (data == nullptr) data = reader();
  return std::static_pointer_cast<const Data>(data);
}

std::shared_ptr<const Trace> Disk::trace(const std::string& prefix, const std::string& groups, Location at) {
  return once<Trace>(text("trace {}\n{}", prefix, groups),
                     [&] { return frontend::read_chakra(*this, prefix, groups, at); });
}

std::shared_ptr<const RequestLog> Disk::requests(const std::string& path, const RequestUnits& units, Location at) {
  return once<RequestLog>(
      text("requests {} {} {}", units.time.value_or(Time{}).value, units.block_tokens.value_or(0), path),
      [&] { return frontend::read_requests(*this, path, units, at); });
}

std::shared_ptr<const Workflow> Disk::workflow(const std::string& path, Location at) {
  return once<Workflow>("workflow " + path, [&] { return frontend::read_workflow(*this, path, at); });
}

std::shared_ptr<const SparsePattern> Disk::matrix(const std::string& path, Location at) {
  return once<SparsePattern>("matrix " + path, [&] { return frontend::read_matrix_market(*this, path, at); });
}

Hash Disk::digest(const std::string& prefix) {
  return *once<Hash>("digest " + prefix, [&] {
    const fs::path stem(prefix);
    std::vector<std::string> names = list(stem.parent_path());
    std::ranges::sort(names);
    if (std::ranges::binary_search(names, stem.filename().string())) names = {stem.filename()};
    Hash all = 0;
    for (const std::string& name : names) {
      std::string why;
      if (name.starts_with(stem.filename().string()))
        all = mix(all, llvm::xxh3_64bits(read(stem.parent_path() / name, why).value_or("")));
    }
    return std::make_shared<const Hash>(all);
  });
}

std::optional<std::string> Overlay::read(const std::string& path, std::string& why) const {
  const auto open = texts.find(path);
  return open != texts.end() ? open->second : Disk::read(path, why);
}

std::string read_named(const FileProvider& files, const std::string& path) {
  std::string why;
  std::optional<std::string> content = files.read(path, why);
  if (!content) fail(Code::Usage, {}, text("cannot read `{}`: {}", path, why));
  return std::move(*content);
}

}  // namespace xhs::driver
