// The xhs compiler and runtime, for C++17 and later. docs/api.md describes it.
// These classes are inline over a C interface, so they work with any compiler and standard library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

extern "C" {
#pragma GCC visibility push(default)
struct XhsSpec;
struct XhsReply;
enum class XhsMode : int { Check, Simulate, Explore, Emit };
struct XhsCall {
  XhsMode mode;
  const char* const* settings;  ///< each `name=EXPR`
  std::size_t setting_count;
  const char* format;  ///< of Emit
  // Of Explore.
  const char* strategy;
  const std::int64_t* budget;  ///< null for the default
  std::uint64_t seed;
  int jobs;
  const char* store;
};
struct XhsValue {
  double number;
  const char* text;  ///< a string's characters, or anything else as JSON; it lives as long as the reply
  std::size_t text_size;
  std::size_t entries;  ///< of a list or a record
  bool is_number;
};
/// The spec at `path`, whose content is `source` unless that is null. This and the next two give null if memory ran
/// out.
XhsSpec* xhs_open(const char* path, const char* source, std::size_t source_size);
XhsReply* xhs_call(XhsSpec* spec, const XhsCall* call);
/// Runs the command with its own flags.
XhsReply* xhs_run(const char* path, const char* source, std::size_t source_size, const char* const* flags,
                  std::size_t count);
int xhs_status(const XhsReply* reply);
const char* xhs_output(const XhsReply* reply);
const char* xhs_messages(const XhsReply* reply);
/// False if there is no such key, or its value is null.
bool xhs_find(XhsReply* reply, const char* key, XhsValue* value);
void xhs_free(XhsReply* reply);
void xhs_close(XhsSpec* spec);
#pragma GCC visibility pop
}

namespace xhs {

struct Problem {
  std::string code;  ///< as `xhsc --explain` knows it
  bool error = true;
  std::string message;
  std::string file;  ///< empty if it has no place
  int line = 0;
  int column = 0;
};

/// What a call found. A key is a dotted path into the command's JSON: `workloads.pretrain.step_time`,
/// `explore.front.0.params.nodes`. Reading a key that is absent or unknown throws std::out_of_range.
class Result {
 public:
  bool ok() const { return status() == 0; }
  /// The command's exit status.
  int status() const { return xhs_status(reply_.get()); }
  /// The JSON, or what `emit` exported.
  std::string output() const { return xhs_output(reply_.get()); }
  /// The diagnostics as the command prints them.
  std::string messages() const { return xhs_messages(reply_.get()); }

  bool has(const std::string& key) const {
    XhsValue value{};
    return xhs_find(reply_.get(), key.c_str(), &value);
  }
  /// In seconds, bytes, watts, joules, metres, kilograms or USD.
  double number(const std::string& key) const {
    const XhsValue value = at(key);
    if (!value.is_number) throw std::out_of_range("`" + key + "` is not a number");
    return value.number;
  }
  /// A string, or anything else as JSON.
  std::string text(const std::string& key) const {
    const XhsValue value = at(key);
    return {value.text, value.text_size};
  }
  /// The entries of a list or a record.
  std::size_t size(const std::string& key) const { return at(key).entries; }

  std::vector<Problem> problems() const {
    std::vector<Problem> all(has("diagnostics") ? size("diagnostics") : 0);
    for (std::size_t i = 0; i < all.size(); ++i) {
      const std::string own = "diagnostics." + std::to_string(i) + '.';
      all[i] = {text(own + "code"), text(own + "severity") == "error", text(own + "message"), "", 0, 0};
      if (!has(own + "file")) continue;
      all[i].file = text(own + "file");
      all[i].line = static_cast<int>(number(own + "line"));
      all[i].column = static_cast<int>(number(own + "column"));
    }
    return all;
  }

 private:
  friend class Spec;
  explicit Result(XhsReply* reply) : reply_(reply, xhs_free) {
    if (reply == nullptr) throw std::bad_alloc();
  }
  XhsValue at(const std::string& key) const {
    XhsValue value{};
    if (!xhs_find(reply_.get(), key.c_str(), &value)) throw std::out_of_range("the result has no `" + key + "`");
    return value;
  }

  std::shared_ptr<XhsReply> reply_;
};

struct Search {
  std::string strategy = "auto";
  std::optional<std::int64_t> budget;  ///< simulated designs
  std::uint64_t seed = 1;
  int jobs = 0;       ///< threads; 0 for all cores
  std::string store;  ///< a file that keeps every run
};

/// A spec with its settings. It and its copies share one compilation for as long as their files stay the same. Calls
/// may run on several threads at once.
class Spec {
 public:
  static Spec from_file(const std::string& path) { return Spec(xhs_open(path.c_str(), nullptr, 0)); }
  /// Imports and data files are sought beside `path`.
  static Spec from_text(const std::string& source, const std::string& path = "design.xhs") {
    return Spec(xhs_open(path.c_str(), source.data(), source.size()));
  }

  /// A copy with a param or a sweep pinned to an expression, such as `64` or `dgx_b200`.
  Spec with(const std::string& name, const std::string& expression) const {
    Spec copy = *this;
    copy.settings_.push_back(name + '=' + expression);
    return copy;
  }

  Result check() const { return call(XhsMode::Check); }
  Result simulate() const { return call(XhsMode::Simulate); }
  Result explore(const Search& search = {}) const { return call(XhsMode::Explore, search); }
  /// Any export of the command but `chakra` and `astra-sim`, which are folders.
  Result emit(const std::string& format) const { return call(XhsMode::Emit, {}, format); }

 private:
  explicit Spec(XhsSpec* spec) : spec_(spec, xhs_close) {
    if (spec == nullptr) throw std::bad_alloc();
  }

  Result call(XhsMode mode, const Search& search = {}, const std::string& format = {}) const {
    std::vector<const char*> settings;
    settings.reserve(settings_.size());
    for (const std::string& setting : settings_) settings.push_back(setting.c_str());
    const std::int64_t* budget = search.budget ? &*search.budget : nullptr;
    const XhsCall asked{mode,   settings.data(), settings.size(), format.c_str(),      search.strategy.c_str(),
                        budget, search.seed,     search.jobs,     search.store.c_str()};
    return Result(xhs_call(spec_.get(), &asked));
  }

  std::shared_ptr<XhsSpec> spec_;
  std::vector<std::string> settings_;
};

}  // namespace xhs
