// Runs the `xhsc` command in this process, on files in a temporary folder.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <map>
#include <nlohmann/json_fwd.hpp>

namespace xhs::test {

/// A part of a JSON document. Reading what is absent throws.
class Json {
 public:
  explicit Json(const std::string& content);
  /// `workloads.w.time`, `explore.front.0`
  Json operator[](const std::string& path) const;
  bool has(const std::string& path) const;
  /// `null`, `number`, `string`, `boolean`, `array` or `object`.
  std::string type() const;
  double number() const;
  /// A string without its quotes; anything else as JSON.
  std::string text() const;
  std::vector<Json> items() const;
  std::vector<std::string> keys() const;

 private:
  Json(std::shared_ptr<const nlohmann::json> root, const nlohmann::json* node) : root_(std::move(root)), node_(node) {}

  std::shared_ptr<const nlohmann::json> root_;
  const nlohmann::json* node_;
};

struct Reply {
  int status = 0;
  std::string out;
  std::string err;

  Json json() const { return Json(out); }
};

class Sandbox {
 public:
  Sandbox();
  ~Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;

  std::string path(const std::string& name) const { return folder_ + '/' + name; }
  /// Returns the file's path.
  std::string write(const std::string& name, const std::string& content) const;
  std::string read(const std::string& name) const;
  /// Writes the spec as `design.xhs` and runs the command on it.
  Reply run(const std::string& spec, std::vector<std::string> flags = {}) const;

 private:
  std::string folder_;
};

Reply xhsc(const std::vector<std::string>& arguments, bool terminal = false, bool colour = false);
/// Runs a line of bash, in which `xhsc` is the built program.
Reply shell(const std::string& line);
/// The JSON of a spec that must succeed.
Json results(const std::string& spec, std::vector<std::string> flags = {"--simulate"});
std::string read_file(const std::string& path);
/// A file of the project, by its path from the top.
std::string source_path(const std::string& name);
/// A file of the folder that XHS_DATA names. Without that variable the test is skipped.
std::string data_path(const std::string& name);
/// The `facts` of a row of a data folder's index, and its `file` as a path.
using Indexed = std::map<std::string, std::string>;
std::vector<Indexed> indexed_facts(const std::string& folder);
bool contains(const std::string& whole, const std::string& part);
std::vector<std::string> split(const std::string& whole, char separator);
/// For assertions: whether two numbers agree to a relative tolerance.
struct Near {
  double value;
  double tolerance = 1e-9;

  friend bool operator==(double actual, const Near& expected);
  friend std::ostream& operator<<(std::ostream& out, const Near& expected);
};

}  // namespace xhs::test
