#include "ir/support/diagnostic.h"

#include <algorithm>

namespace xhs::inline ir {

void Diagnostic::blame_user() {
  if (at.users()) return;
  const auto nearest = std::ranges::find_if(notes, [](const Note& note) { return note.at.users(); });
  if (nearest != notes.end()) at = nearest->at;
}

void Diagnostics::add(Diagnostic diagnostic) {
  // Past this many, a reader has stopped reading, and the search for repeats would grow quadratic.
  constexpr std::size_t kMost = 200;
  diagnostic.blame_user();
  const bool repeated = std::ranges::any_of(all_, [&](const Diagnostic& other) {
    return other.at == diagnostic.at && other.code == diagnostic.code && other.message == diagnostic.message;
  });
  if (repeated || (all_.size() >= kMost && (failed() || !diagnostic.error()))) return;
  errors_ += diagnostic.error() ? 1 : 0;
  all_.push_back(std::move(diagnostic));
}

void Diagnostics::add(const Diagnostics& others) {
  for (const Diagnostic& diagnostic : others.all_) add(diagnostic);
}

void Diagnostics::sort() {
  std::vector<const SourceFile*> files;
  files.reserve(all_.size());
  for (const Diagnostic& diagnostic : all_) files.push_back(diagnostic.at.file);
  std::ranges::stable_sort(all_, {}, [&](const Diagnostic& diagnostic) {
    return std::pair(std::ranges::find(files, diagnostic.at.file) - files.begin(), diagnostic.at.begin);
  });
}

void fail(Code code, Location at, std::string message, std::string help) {
  throw Failure({code, at, std::move(message), std::move(help)});
}

}  // namespace xhs::inline ir
