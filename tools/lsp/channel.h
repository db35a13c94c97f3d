// JSON-RPC messages in the protocol's frames. One thread reads ahead, so that a cancellation overtakes the work that
// waits.
#pragma once

#include <condition_variable>
#include <deque>
#include <iosfwd>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>

#include "ir/space/value.h"

namespace xhs::tools::lsp {

using Json = nlohmann::json;

enum ErrorCode : int {
  kParseError = -32700,
  kInvalidRequest = -32600,
  kNoSuchMethod = -32601,
  kInvalidParams = -32602,
  kInternalError = -32603,
  kNotInitialised = -32002,
  kCancelled = -32800,
  kFailed = -32803
};

/// Any thread may use it.
class Channel {
 public:
  Channel(std::istream& in, std::ostream& out) : in_(in), out_(out) {}

  /// Reads until the input ends or `exit` comes.
  void listen();
  /// Waits for a message; nothing once there will be none. A request is then owed an answer.
  std::optional<Json> next();
  bool idle();
  /// False once it has been answered or cancelled.
  bool owes(const Json& id);

  // Each request is answered once: later answers are dropped.
  void answer(const Json& id, const Value& result);
  void refuse(const Json& id, ErrorCode code, const std::string& message);
  void notify(const std::string& method, const Value& params);
  /// A request whose answer does not matter.
  void ask(const std::string& method);

 private:
  std::optional<std::string> read_frame();
  void accept(const std::string& body);
  void write(const std::string& members);

  std::istream& in_;
  std::ostream& out_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Json> queue_;
  std::vector<Json> owed_;
  bool ended_ = false;
  int asked_ = 0;
};

}  // namespace xhs::tools::lsp
