#include "tools/lsp/channel.h"

#include <llvm/ADT/StringRef.h>

#include <istream>
#include <ostream>

#include "frontend/readers/json.h"
#include "ir/support/limits.h"
#include "ir/support/text.h"
#include "tools/records/json.h"

namespace xhs::tools::lsp {

/// Anything before a length is skipped, so that one bad frame does not lose those after it.
std::optional<std::string> Channel::read_frame() {
  constexpr std::size_t kLargest = 16 * limits::kSpecBytes;
  constexpr llvm::StringRef kHeader = "content-length:";
  std::optional<std::size_t> length;
  for (std::string line; std::getline(in_, line);) {
    const llvm::StringRef words = llvm::StringRef(line).trim();
    if (const std::size_t header = words.rfind_insensitive(kHeader); header != llvm::StringRef::npos) {
      std::size_t stated = 0;
      length = !words.substr(header + kHeader.size()).trim().getAsInteger(10, stated) && stated <= kLargest
                   ? std::optional(stated)
                   : std::nullopt;
    } else if (words.empty() && length) {
      std::string body(*length, '\0');
      return in_.read(body.data(), static_cast<std::streamsize>(*length)) ? std::optional(std::move(body))
                                                                          : std::nullopt;
    }
  }
  return std::nullopt;
}

void Channel::accept(const std::string& body) {
  Json message = frontend::parse_json(body);
  const bool called = message.is_object() && message.contains("method") && message["method"].is_string();
  const Json id =
      message.is_object() && message.contains("id") && (message["id"].is_number() || message["id"].is_string())
          ? message["id"]
          : Json();
  if (!called && (message.contains("result") || message.contains("error"))) return;
  if (called && message["method"] == "$/cancelRequest") {
    if (message["params"].contains("id")) refuse(message["params"]["id"], kCancelled, "cancelled");
    return;
  }
  const std::lock_guard lock(mutex_);
  if (!called)
    return write(text(R"("id":{},"error":{{"code":{},"message":"this is not a request"}})", id.dump(),
                      int{message.is_discarded() ? kParseError : kInvalidRequest}));
  if (!id.is_null()) owed_.push_back(id);
  ended_ = message["method"] == "exit";
  message["id"] = id;
  queue_.push_back(std::move(message));
  arrived_.notify_one();
}

void Channel::listen() {
  while (!ended_) {
    const std::optional<std::string> body = read_frame();
    if (!body) break;
    accept(*body);
  }
  const std::lock_guard lock(mutex_);
  ended_ = true;
  arrived_.notify_one();
}

std::optional<Json> Channel::next() {
  std::unique_lock lock(mutex_);
  arrived_.wait(lock, [&] { return !queue_.empty() || ended_; });
  if (queue_.empty()) return std::nullopt;
  Json message = std::move(queue_.front());
  queue_.pop_front();
  return message;
}

bool Channel::idle() {
  const std::lock_guard lock(mutex_);
  return queue_.empty();
}

bool Channel::owes(const Json& id) {
  const std::lock_guard lock(mutex_);
  return std::ranges::count(owed_, id) > 0;
}

void Channel::write(const std::string& members) {
  const std::string body = text(R"({{"jsonrpc":"2.0",{}}})", members);
  out_ << text("Content-Length: {}\r\n\r\n{}", body.size(), body) << std::flush;
}

void Channel::answer(const Json& id, const Value& result) {
  const std::string written = to_json(result, false);
  const std::lock_guard lock(mutex_);
  if (std::erase(owed_, id) > 0) write(text(R"("id":{},"result":{})", id.dump(), written));
}

void Channel::refuse(const Json& id, ErrorCode code, const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (std::erase(owed_, id) > 0)
    write(text(R"("id":{},"error":{})", id.dump(), to_json(Map{{"code", int{code}}, {"message", message}}, false)));
}

void Channel::notify(const std::string& method, const Value& params) {
  const std::lock_guard lock(mutex_);
  write(text(R"("method":"{}","params":{})", method, to_json(params, false)));
}

void Channel::ask(const std::string& method) {
  const std::lock_guard lock(mutex_);
  write(text(R"("id":"xhsc-{}","method":"{}")", ++asked_, method));
}

}  // namespace xhs::tools::lsp
