#include "frontend/readers/workflow.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "frontend/readers/json.h"
#include "ir/support/diagnostic.h"
#include "ir/support/text.h"

namespace xhs::frontend {
namespace {

using Json = nlohmann::json;

class Reader {
 public:
  Reader(std::string path, Location at) : path_(std::move(path)), at_(at) {}

  Workflow read(const Json& root) {
    const Json& workflow = member(root, "workflow", "the file");
    split_ = workflow.contains("specification");
    const Json& plan = split_ ? workflow["specification"] : workflow;
    const Json& tasks = list(plan, "tasks");
    if (tasks.empty()) refuse("the workflow has no `tasks`");
    for (const Json& task : tasks) add_step(task);
    for (const Json& file : list(plan, "files")) sizes_[name_in(file, "id")] = amount(file, "sizeInBytes", "a file");
    for (const Json& run : split_ ? list(member(workflow, "execution", "the workflow"), "tasks") : tasks) add_run(run);
    for (std::size_t step = 0; step < timed_.size(); ++step) {
      if (!timed_[step]) refuse(text("the task `{}` has no recorded execution", workflow_.steps[step].name));
    }
    for (const Json& task : tasks) add_links(task);
    for (int step = 0; step < count_of(parents_); ++step) add_inputs(step);
    return std::move(workflow_);
  }

 private:
  [[noreturn]] void refuse(const std::string& message) const {
    fail(Code::DataFile, at_, text("{}: {}", path_, message));
  }

  const Json& member(const Json& holder, const char* key, const std::string& what) const {
    if (!holder.contains(key)) refuse(text("{} has no `{}`; WfFormat 1.4 and 1.5 are read", what, key));
    return holder[key];
  }

  const Json& list(const Json& holder, const char* key) const {
    static const Json none = Json::array();
    if (!holder.contains(key) || holder[key].is_null()) return none;
    if (!holder[key].is_array()) refuse(text("`{}` must be a list", key));
    return holder[key];
  }

  std::string name(const Json& value) const {
    if (!value.is_string()) refuse(text("a name must be a string, but one is {}", with_article(value.type_name())));
    return value.get<std::string>();
  }
  std::string name_in(const Json& holder, const char* key) const { return name(member(holder, key, "an entry")); }

  double amount(const Json& holder, const char* key, const std::string& what) const {
    const Json& value = member(holder, key, what);
    if (!value.is_number() || value.get<double>() < 0)
      refuse(text("the `{}` of {} must be a number from 0", key, what));
    return value.get<double>();
  }

  int step_named(const std::string& written) const {
    const auto found = steps_.find(written);
    if (found == steps_.end()) refuse(text("there is no task `{}`", written));
    return found->second;
  }
  std::string key_of(const Json& task) const { return name_in(task, split_ ? "id" : "name"); }

  void add_step(const Json& task) {
    const std::string key = key_of(task);
    if (!steps_.try_emplace(key, static_cast<int>(workflow_.steps.size())).second)
      refuse(text("two tasks are named `{}`", key));
    std::string kind = task.contains("category") ? name(task["category"])
                       : task.contains("name")   ? name(task["name"])
                                                 : key;
    if (const std::size_t number = kind.rfind("_ID"); number != std::string::npos && number > 0) kind.erase(number);
    workflow_.steps.push_back({key, std::move(kind)});
    timed_.push_back(false);
    parents_.emplace_back();
    inputs_.emplace_back();
  }

  void add_run(const Json& run) {
    const int step = step_named(key_of(run));
    Workflow::Step& own = workflow_.steps[step];
    own.runtime = Time{amount(run, "runtimeInSeconds", text("the task `{}`", own.name))};
    if (run.contains("memoryInBytes") && !run["memoryInBytes"].is_null())
      own.memory = Bytes{amount(run, "memoryInBytes", text("the task `{}`", own.name))};
    for (const char* key : {"cores", "coreCount"}) {  // before WfFormat 1.5, and since
      constexpr double kMostCores = 1e9;
      if (!run.contains(key) || run[key].is_null()) continue;
      own.cores =
          std::llround(std::clamp(std::ceil(amount(run, key, text("the task `{}`", own.name))), 1.0, kMostCores));
    }
    timed_[step] = true;
  }

  void add_links(const Json& task) {
    const int step = step_named(key_of(task));
    for (const Json& parent : list(task, "parents")) parents_[step].insert(step_named(name(parent)));
    for (const Json& child : list(task, "children")) parents_[step_named(name(child))].insert(step);
    for (const Json& file : list(task, "inputFiles")) inputs_[step].insert(name(file));
    for (const Json& file : list(task, "outputFiles")) writers_[name(file)].push_back(step);
    for (const Json& file : list(task, "files")) {
      const std::string known = (file.contains("path") ? name(file["path"]) : "") + name_in(file, "name");
      if (name_in(file, "link") == "input") {
        inputs_[step].insert(known);
        continue;
      }
      writers_[known].push_back(step);
      sizes_[known] = amount(file, "sizeInBytes", text("the file `{}`", known));
    }
  }

  void add_reader(int writer, const std::string& file, double size, int reader) {
    const auto [entry, added] = files_.try_emplace({writer, file}, workflow_.files.size());
    if (added) workflow_.files.push_back({writer, Bytes{size}});
    workflow_.files[entry->second].readers.push_back(reader);
  }

  /// Files that no parent writes are there from the start.
  void add_inputs(int step) {
    std::set<int> silent = parents_[step];
    for (const std::string& file : inputs_[step]) {
      for (const int writer : writers_[file]) {
        if (!parents_[step].contains(writer)) continue;
        if (!sizes_.contains(file)) refuse(text("the file `{}` is not among the `files`", file));
        add_reader(writer, file, sizes_[file], step);
        silent.erase(writer);
      }
    }
    for (const int parent : silent) add_reader(parent, "", 0, step);
  }

  std::string path_;
  Location at_;
  bool split_ = false;  ///< into a specification and an execution, as since 1.5
  Workflow workflow_;
  std::unordered_map<std::string, int> steps_;
  std::unordered_map<std::string, double> sizes_;
  std::unordered_map<std::string, std::vector<int>> writers_;
  std::map<std::pair<int, std::string>, std::size_t> files_;
  std::vector<bool> timed_;
  std::vector<std::set<int>> parents_;
  std::vector<std::set<std::string>> inputs_;
};

}  // namespace

std::shared_ptr<const Workflow> read_workflow(const FileProvider& files, const std::string& path, Location at) {
  return std::make_shared<const Workflow>(Reader(path, at).read(read_json(files, path, at)));
}

}  // namespace xhs::frontend
