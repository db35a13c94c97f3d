// libxhs: the command's own code behind a C interface, so that a program and the command cannot disagree.
#include <llvm/ADT/StringRef.h>

#include <map>
#include <mutex>
#include <sstream>

#include "api/xhs/xhs.h"
#include "tools/records/json.h"
#include "tools/xhsc/command.h"

struct XhsSpec {
  std::string path;
  xhs::driver::SpecCache compiled;
  xhs::tools::Session session;
};

struct XhsReply {
  xhs::tools::Printout printout;
  std::string messages;
  // What has been asked for as text.
  mutable std::mutex mutex;
  mutable std::optional<std::string> output;
  std::map<const xhs::Value*, std::string> texts;
};

namespace xhs {
namespace {

void need(bool holds, std::string message) {
  if (!holds) fail(Code::Usage, {}, std::move(message));
}

runtime::SearchSettings search_of(const XhsCall& call) {
  const auto* strategy = std::ranges::find(runtime::kStrategyNames, call.strategy);
  need(strategy != std::end(runtime::kStrategyNames), text("there is no strategy `{}`", call.strategy));
  need(call.budget == nullptr || (*call.budget >= 1 && *call.budget <= tools::kLargestBudget),
       text("a budget must be from 1 to {}", grouped(tools::kLargestBudget)));
  need(call.jobs >= 0 && call.jobs <= tools::kMostJobs, text("`jobs` must be from 0 to {}", grouped(tools::kMostJobs)));
  runtime::SearchSettings search;
  search.strategy = static_cast<runtime::Strategy>(strategy - runtime::kStrategyNames);
  if (call.budget != nullptr) search.budget = *call.budget;
  search.seed = call.seed;
  search.jobs = call.jobs > 0 ? call.jobs : tools::default_jobs(1);
  return search;
}

tools::Call call_of(const XhsSpec& spec, const XhsCall& asked) {
  tools::Call call{.files = {spec.path},
                   .simulate = asked.mode == XhsMode::Simulate,
                   .explore = asked.mode == XhsMode::Explore,
                   .json = asked.mode != XhsMode::Emit,
                   .settings = {asked.settings, asked.settings + asked.setting_count}};
  if (call.explore) {
    call.search = search_of(asked);
    call.store = asked.store;
  }
  if (asked.mode == XhsMode::Emit) {
    constexpr std::string_view kFormats[] = {"ir",         "ops",    "bom",    "dot",      "perfetto",
                                             "infragraph", "slurm",  "cables", "megatron", "torchtitan",
                                             "vllm",       "sglang", "trtllm", "dynamo"};
    call.emit = asked.format;
    need(std::ranges::count(kFormats, call.emit) > 0,
         text("`{}` is not one of the exports that are a single text, such as `ir`, `bom` or `megatron`", call.emit));
  }
  return call;
}

/// Null if memory ran out.
XhsReply* reply_to(const std::function<tools::Printout(const tools::Console&)>& run) {
  try {
    std::ostringstream out;
    std::ostringstream err;
    std::istringstream in;
    auto reply = std::make_unique<XhsReply>();
    reply->printout = run({.out = out, .err = err, .in = &in});
    reply->messages = std::move(err).str();
    return reply.release();
  } catch (const std::exception&) {
    return nullptr;
  }
}

const Value* find_in(const Value& value, llvm::StringRef key);

/// A name may hold dots itself, as the fabric `racks.servers.scale_up` does, so each that starts the key is tried.
const Value* find_in(const Map& record, llvm::StringRef key) {
  for (const auto& [name, entry] : record.entries()) {
    llvm::StringRef rest = key;
    if (!rest.consume_front(tools::json_key(name))) continue;
    if (rest.empty()) return &entry;
    if (const Value* found = rest.consume_front(".") ? find_in(entry, rest) : nullptr) return found;
  }
  return nullptr;
}

const Value* find_in(const Value& value, llvm::StringRef key) {
  if (value.map() != nullptr) return find_in(*value.map(), key);
  const auto [step, rest] = key.split('.');
  Count index = 0;
  if (value.list() == nullptr || step.getAsInteger(10, index) || index < 0 || index >= value.list()->size())
    return nullptr;
  const Value& entry = (*value.list())[index];
  return step == key ? &entry : find_in(entry, rest);
}

std::size_t entries_of(const Value& value) {
  if (value.list() != nullptr) return value.list()->size();
  return value.map() != nullptr ? value.map()->entries().size() : 0;
}

}  // namespace
}  // namespace xhs

XhsSpec* xhs_open(const char* path, const char* source, std::size_t source_size) try {
  auto spec = std::make_unique<XhsSpec>();
  spec->path = path;
  spec->session.specs = &spec->compiled;
  if (source != nullptr) spec->session.texts[path].assign(source, source_size);
  return spec.release();
} catch (const std::exception&) {
  return nullptr;
}

void xhs_close(XhsSpec* spec) { delete spec; }

XhsReply* xhs_call(XhsSpec* spec, const XhsCall* call) {
  return xhs::reply_to([&](const xhs::tools::Console& console) {
    xhs::tools::Printout printout =
        xhs::tools::run_call([&] { return xhs::call_of(*spec, *call); }, true, console, spec->session);
    if (printout.status != 0) printout.text.reset();  // the JSON says why there is no export
    return printout;
  });
}

XhsReply* xhs_run(const char* path, const char* source, std::size_t source_size, const char* const* flags,
                  std::size_t count) {
  return xhs::reply_to([&](const xhs::tools::Console& console) {
    xhs::tools::Session session;
    if (source != nullptr) session.texts[path].assign(source, source_size);
    std::vector<std::string> arguments(flags, flags + count);
    arguments.insert(arguments.end(), {"--", path});
    return xhs::tools::run_arguments(arguments, console, session);
  });
}

int xhs_status(const XhsReply* reply) { return reply->printout.status; }
const char* xhs_messages(const XhsReply* reply) { return reply->messages.c_str(); }
void xhs_free(XhsReply* reply) { delete reply; }

const char* xhs_output(const XhsReply* reply) {
  const std::lock_guard lock(reply->mutex);
  if (!reply->output) reply->output = reply->printout.output();
  return reply->output->c_str();
}

bool xhs_find(XhsReply* reply, const char* key, XhsValue* value) {
  const xhs::Value* found = xhs::find_in(reply->printout.document, key);
  if (found == nullptr) return false;
  const std::lock_guard lock(reply->mutex);
  const auto [entry, added] = reply->texts.try_emplace(found);
  if (added) {
    const bool is_text = found->string() != nullptr || found->choice() != nullptr;
    entry->second = is_text ? show(*found) : xhs::tools::to_json(*found, false);
  }
  const xhs::Number* number = found->number();
  *value = {number != nullptr ? number->value : 0, entry->second.data(), entry->second.size(), xhs::entries_of(*found),
            number != nullptr};
  return !found->none();
}
