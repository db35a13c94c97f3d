// libxhs: the command behind a C interface, so that a program and the command cannot disagree.
#include <llvm/ADT/StringExtras.h>

#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <sstream>

#include "api/xhs/xhs.h"
#include "tools/xhsc/command.h"

struct XhsReply {
  int status = 0;
  std::string output;
  std::string messages;
  std::unique_ptr<nlohmann::json> tree;
  std::mutex mutex;
  std::map<const nlohmann::json*, std::string> texts;
};

XhsReply* xhs_run(const char* path, const char* source, std::size_t source_size, const char* const* flags,
                  std::size_t count) {
  try {
    std::ostringstream out;
    std::ostringstream err;
    std::istringstream in;
    xhs::tools::Console console{.out = out, .err = err, .in = &in};
    if (source != nullptr) console.texts[path].assign(source, source_size);
    std::vector<std::string> arguments(flags, flags + count);
    arguments.insert(arguments.end(), {"--", path});
    auto reply = std::make_unique<XhsReply>();
    reply->status = xhs::tools::run_command(arguments, console);
    reply->output = std::move(out).str();
    reply->messages = std::move(err).str();
    reply->tree = std::make_unique<nlohmann::json>(nlohmann::json::parse(reply->output, nullptr, false));
    return reply.release();
  } catch (const std::exception&) {
    return nullptr;
  }
}

int xhs_status(const XhsReply* reply) { return reply->status; }
const char* xhs_output(const XhsReply* reply) { return reply->output.c_str(); }
const char* xhs_messages(const XhsReply* reply) { return reply->messages.c_str(); }
void xhs_free(XhsReply* reply) { delete reply; }

bool xhs_find(XhsReply* reply, const char* key, XhsValue* value) {
  const nlohmann::json* node = reply->tree.get();
  for (const llvm::StringRef step : llvm::split(key, '.')) {
    if (std::size_t index = 0; node->is_array() && !step.getAsInteger(10, index) && index < node->size()) {
      node = &(*node)[index];
    } else if (node->is_object() && node->contains(step.str())) {
      node = &(*node)[step.str()];
    } else {
      return false;
    }
  }
  const std::lock_guard lock(reply->mutex);
  const auto [entry, added] = reply->texts.try_emplace(node);
  if (added) entry->second = node->is_string() ? node->get<std::string>() : node->dump();
  *value = {node->is_number() ? node->get<double>() : 0, entry->second.data(), entry->second.size(),
            node->is_structured() ? node->size() : 0, node->is_number()};
  return !node->is_null();
}
