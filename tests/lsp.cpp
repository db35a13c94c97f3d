// The language server's protocol. tests/editors/neovim.lua tests its features through a real client.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <sstream>

#include "ir/support/text.h"
#include "tests/support/sandbox.h"
#include "tools/lsp/server.h"
#include "tools/records/json.h"

namespace xhs::test {
namespace {

std::string frame(const std::string& body) { return text("Content-Length: {}\r\n\r\n{}", body.size(), body); }
std::string notice(const std::string& method, const std::string& params) {
  return frame(text(R"({{"jsonrpc":"2.0","method":"{}","params":{}}})", method, params));
}
std::string request(int id, const std::string& method, const std::string& params) {
  return frame(text(R"({{"jsonrpc":"2.0","id":{},"method":"{}","params":{}}})", id, method, params));
}
std::string opened(const std::string& spec) {
  return notice("textDocument/didOpen",
                text(R"({{"textDocument":{{"uri":"untitled:a","version":1,"text":{}}}}})", tools::to_json(spec)));
}
std::string at(int line, int character) {
  return text(
      R"({{"textDocument":{{"uri":"untitled:a"}},"position":{{"line":{0},"character":{1}}},"newName":"other","range":{{"start":{{"line":0,"character":0}},"end":{{"line":{0},"character":0}}}}}})",
      line, character);
}

/// The answers by their ids, and the last notification of each method.
std::map<std::string, Json> talk(const std::string& messages) {
  std::istringstream in(request(0, "initialize", "{}") + messages + request(-1, "shutdown", "null") +
                        notice("exit", "null"));
  std::ostringstream out;
  CHECK(tools::lsp::serve(in, out) == 0);
  std::map<std::string, Json> replies;
  const std::string all = out.str();
  for (std::size_t place = 0; place < all.size();) {
    const std::size_t length = std::stoul(all.substr(place + 16, 12));
    place = all.find("\r\n\r\n", place) + 4 + length;
    const Json reply(all.substr(place - length, length));
    replies.insert_or_assign(reply[reply.has("id") ? "id" : "method"].text(), reply);
  }
  return replies;
}

}  // namespace

TEST_CASE("a module's alias can be renamed") {
  const auto replies =
      talk(opened("import std.nvidia as nv\nsystem = nv.dgx_h100") + request(1, "textDocument/rename", at(1, 10)));
  CHECK(replies.at("1")["result.changes.untitled:a"].items().size() == 2);
}

TEST_CASE("the server survives malformed messages") {
  const auto replies =
      talk("noise\r\nContent-Length: x\r\n\r\n" + frame("[1, 2]") + frame(std::string(5000, '[')) + frame("{\"id\":") +
           request(1, "textDocument/hover", "7") + request(2, "no/such", "{}") +
           notice("textDocument/didChange", "{}") + notice("$/cancelRequest", "[]") + opened("let a = 1") +
           request(3, "textDocument/hover", at(99, -5)) + request(4, "textDocument/hover", at(0, 4)));
  CHECK(replies.at("null")["error.code"].number() == -32700);
  CHECK(replies.at("1")["error.code"].number() == -32602);
  CHECK(replies.at("2")["error.code"].number() == -32601);
  CHECK(replies.at("3").has("result"));
  CHECK(contains(replies.at("4")["result.contents.value"].text(), "= 1"));
}

TEST_CASE("positions count UTF-16 units") {
  const auto replies = talk(
      opened("let a = \"\U0001F600\u00b5\"; let b = c\r\n") +
      notice("textDocument/didChange",
             R"({"textDocument":{"uri":"untitled:a","version":2},"contentChanges":[)"
             R"({"range":{"start":{"line":0,"character":23},"end":{"line":0,"character":24}},"text":"[a, dd]"}]})") +
      request(1, "textDocument/definition", at(0, 24)));
  const Json published = replies.at("textDocument/publishDiagnostics")["params"];
  CHECK(published["version"].number() == 2);
  CHECK(published["diagnostics.0.range.start.character"].number() == 27);
  CHECK(replies.at("1")["result.range.start.character"].number() == 4);
}

TEST_CASE("every request is answered on a file that is cut anywhere") {
  const std::string spec = read_file(source_path("examples/scratch.xhs"));
  const char* methods[] = {"completion",          "signatureHelp", "hover",      "documentSymbol", "inlayHint",
                           "semanticTokens/full", "codeLens",      "codeAction", "formatting"};
  std::string messages;
  int id = 0;
  for (std::size_t cut = 3; cut < spec.size(); cut += 29) {
    const std::string typed = spec.substr(0, cut);
    messages += opened(typed);
    for (const char* method : methods)
      messages +=
          request(++id, text("textDocument/{}", method), at(static_cast<int>(std::ranges::count(typed, '\n')), 200));
  }
  const auto replies = talk(messages);
  for (; id > 0; --id) {
    INFO(replies.at(std::to_string(id)).text());
    CHECK(replies.at(std::to_string(id)).has("result"));
  }
}

}  // namespace xhs::test
