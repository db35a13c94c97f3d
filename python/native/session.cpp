#include "python/native/session.h"

#include <algorithm>
#include <sstream>

#include "ir/support/interrupt.h"
#include "runtime/support/parallel.h"
#include "tools/records/records.h"
#include "tools/xhsc/command.h"

namespace xhs::python {
namespace {

constexpr int kWrongSpec = 1;
constexpr int kWrongCall = 2;

/// Standard error. The command flushes it after each progress bar and at no other time, so the messages stay behind.
class ErrorStream final : public std::stringbuf {
 public:
  explicit ErrorStream(Watch& watch) : watch_(watch) {}

 private:
  int sync() override {
    watch_.hear(view());
    str("");
    return 0;
  }

  Watch& watch_;
};

/// A console whose progress goes to a Watch.
class Terminal {
 public:
  explicit Terminal(Watch& watch)
      : errors_(watch),
        console_{.out = out_, .err = err_, .interactive = true, .interrupted = [&watch] { return watch.stopped(); }} {}

  const tools::Console& console() const { return console_; }
  std::string messages() const { return errors_.str(); }

 private:
  ErrorStream errors_;
  std::ostringstream out_;
  std::ostream err_{&errors_};
  tools::Console console_;
};

Reply reply_with(const Diagnostics& diagnostics) {
  Reply reply{.document = {{"diagnostics", tools::describe_diagnostics(diagnostics)}}};
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    reply.messages += tools::render(diagnostic, false);
    if (!diagnostic.error()) continue;
    const bool in_setting = diagnostic.at.file != nullptr && diagnostic.at.file->path() == kSettingPath;
    reply.status = std::max(reply.status, in_setting || diagnostic.code == Code::Usage ? kWrongCall : kWrongSpec);
  }
  return reply;
}

Reply reply_with(const Failure& failure) {
  Diagnostics diagnostics;
  diagnostics.add(failure.diagnostic);
  return reply_with(diagnostics);
}

Reply describe_compilation(const driver::Spec& spec) {
  Reply reply = reply_with(spec.diagnostics());
  if (reply.status != 0) return reply;
  List names;
  for (const Global* param : spec.space().params) names.add(param->name);
  List goals;
  for (const Goal& goal : spec.space().goals) goals.add(std::string(goal.value->at.text()));
  reply.document.set_all({{"names", std::move(names)}, {"goals", std::move(goals)}});
  return reply;
}

/// Ends a batch at a point whose settings do not compile.
struct Refusal : std::exception {
  explicit Refusal(Reply why) : reply(std::move(why)) {}
  Reply reply;
};

/// The points of one spec, which share the runs of their workloads.
class Batch {
 public:
  Batch(const std::string& path, const driver::Spec& spec, driver::Disk& disk, bool simulate)
      : path_(path), spec_(spec), disk_(disk), simulate_(simulate), runs_({.data = &disk}) {}

  /// Nothing if it was interrupted.
  std::optional<Map> evaluate(const Settings& settings) try {
    if (std::optional<Point> point = spec_.point_of(settings)) return evaluate(spec_, std::move(*point), runs_);
    const driver::Spec pinned(path_, disk_, settings);
    if (pinned.diagnostics().failed()) throw Refusal(reply_with(pinned.diagnostics()));
    runtime::RunCache own_runs({.data = &disk_});  // a run's diagnostics point into its spec
    return evaluate(pinned, {}, own_runs);
  } catch (const Interrupted&) {
    return std::nullopt;
  }

 private:
  Map evaluate(const driver::Spec& spec, Point point, runtime::RunCache& runs) const {
    runtime::Evaluation design(spec.space(), std::move(point), runs);
    const runtime::Outcome outcome = simulate_ ? design.simulate() : design.check();
    Map record = tools::describe_point(outcome);
    if (!simulate_) record.set("unchecked", tools::describe_unchecked(outcome.unchecked));
    return record;
  }

  const std::string& path_;
  const driver::Spec& spec_;
  driver::Disk& disk_;
  bool simulate_;
  runtime::RunCache runs_;
};

}  // namespace

Session::Session(std::string path, std::optional<std::string> source) : path_(std::move(path)) {
  if (source) texts_[path_] = std::move(*source);
}

Reply Session::compile(const Settings& settings) try {
  return describe_compilation(*compiled_.open(path_, driver::Overlay(texts_), settings).spec);
} catch (const Failure& failure) {
  return reply_with(failure);
}

Reply Session::run(const Settings& settings, const std::vector<std::string>& flags, Watch& watch) {
  const auto make_call = [&] {
    tools::Call call{.files = {path_}};
    if (!flags.empty()) {
      std::vector<std::string> arguments = flags;
      arguments.insert(arguments.end(), {"--", path_});
      call = tools::parse_call(std::move(arguments), 1);
    }
    call.settings = settings;
    call.markdown =
        true;  // with no diff to lay out, this only adds the inputs' hashes, and unlike `json` keeps the text
    return call;
  };
  const Terminal terminal(watch);
  tools::Printout printout =
      tools::run_call(make_call, false, terminal.console(), {.texts = texts_, .specs = &compiled_});
  return {printout.status, std::move(printout.document), std::move(printout.text).value_or(""), terminal.messages()};
}

Reply Session::evaluate(const std::vector<Settings>& points, bool simulate, int jobs, Watch& watch) {
  driver::Overlay disk(texts_);
  const std::shared_ptr<const driver::Spec> spec = compiled_.open(path_, disk, {}).spec;
  Reply reply = reply_with(spec->diagnostics());
  if (reply.status != 0) return reply;
  Batch batch(path_, *spec, disk, simulate);
  const Terminal terminal(watch);
  std::vector<std::optional<Map>> records(points.size());
  std::mutex mutex;
  Count done = 0;
  try {
    runtime::in_parallel(points.size(), jobs > 0 ? jobs : tools::default_jobs(1), [&](std::size_t index) {
      if (watch.stopped()) return;
      records[index] = batch.evaluate(points[index]);
      const std::lock_guard lock(mutex);
      tools::show_progress(terminal.console(), simulate ? "simulating" : "checking", ++done, count_of(points));
    });
  } catch (const Refusal& refusal) {
    return refusal.reply;
  } catch (const Failure& failure) {
    return reply_with(failure);
  }
  List finished;
  for (std::optional<Map>& record : records) {
    if (!record) break;  // so that the points still line up with those that were asked for
    finished.add(std::move(*record));
  }
  reply.document.set("points", std::move(finished));
  return reply;
}

}  // namespace xhs::python
