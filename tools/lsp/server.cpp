#include "tools/lsp/server.h"

#include <atomic>
#include <cstdlib>
#include <thread>

#include "driver/identity.h"
#include "frontend/syntax/format.h"
#include "ir/support/text.h"
#include "tools/lsp/channel.h"
#include "tools/lsp/features.h"
#include "tools/lsp/lenses.h"
#include "tools/lsp/positions.h"

namespace xhs::tools::lsp {
namespace {

Map capabilities() {
  List types;
  for (const char* type : kTokenTypes) types.add(type);
  Map offered{{"positionEncoding", "utf-16"},
              {"textDocumentSync", Map{{"openClose", true}, {"change", 2}, {"save", true}}},
              {"completionProvider", Map{{"triggerCharacters", List{"."}}}},
              {"signatureHelpProvider", Map{{"triggerCharacters", List{"(", ","}}}},
              {"renameProvider", Map{{"prepareProvider", true}}},
              {"codeActionProvider", Map{{"codeActionKinds", List{"quickfix"}}}},
              {"codeLensProvider", Map{{"resolveProvider", false}}},
              {"executeCommandProvider", Map{{"commands", List{kSimulate}}}},
              {"semanticTokensProvider",
               Map{{"legend", Map{{"tokenTypes", std::move(types)}, {"tokenModifiers", List{"declaration"}}}},
                   {"full", true}}}};
  for (const char* name :
       {"hover", "definition", "references", "documentSymbol", "workspaceSymbol", "documentFormatting", "inlayHint"})
    offered.set(text("{}Provider", name), true);
  return {{"capabilities", std::move(offered)},
          {"serverInfo", Map{{"name", "xhsc"}, {"version", std::string(driver::kIdentity.version)}}}};
}

std::uint32_t offset_in(const SourceFile& file, const Json& position) {
  return offset_of(file, position.at("line").get<Count>(), position.at("character").get<Count>());
}

class Server {
 public:
  Server(std::istream& in, std::ostream& out) : channel_(in, out) {}

  int run() {
    const std::jthread reader([&] { channel_.listen(); });
    while (const std::optional<Json> message = channel_.next()) {
      const std::string method = (*message)["method"];
      const Json& id = (*message)["id"];
      if (!method.starts_with("textDocument/did")) guarded({}, [&] { publish(); });
      guarded(id, [&] { dispatch(method, id, message->value("params", Json::object())); });
      // While edits are waiting, their diagnostics would be out of date before they were seen.
      if (channel_.idle()) guarded({}, [&] { publish(); });
    }
    const int status = shut_down_ ? 0 : 1;
    if (simulating_ > 0) std::_Exit(status);  // a simulation cannot be stopped half way
    return status;
  }

 private:
  template <class Step>
  void guarded(const Json& id, Step step) {
    try {
      step();
    } catch (const Json::exception& error) {
      channel_.refuse(id, kInvalidParams, error.what());
    } catch (const Failure& failure) {
      channel_.refuse(id, kFailed, failure.what());
    } catch (const std::exception& error) {
      channel_.refuse(id, kInternalError, error.what());
    }
  }

  void dispatch(const std::string& method, const Json& id, const Json& params) {
    if (method == "initialize") return channel_.answer(id, initialise(params));
    if (!initialised_ || shut_down_)
      return channel_.refuse(id, initialised_ ? kInvalidRequest : kNotInitialised, "the server is not running");
    if (id.is_null()) return notice(method, params);
    if (!channel_.owes(id)) return;
    if (method == "shutdown") {
      shut_down_ = true;
      return channel_.answer(id, {});
    }
    if (method == "workspace/symbol")
      return channel_.answer(id, workspace_symbols(workspace_, params.at("query").get<std::string>()));
    if (method == "workspace/executeCommand" && params.at("command") == kSimulate)
      return simulate(id, path_of(params.at("arguments").at(0).get<std::string>()));
    const std::optional<Value> result = method.starts_with("textDocument/")
                                            ? ask_of_document(method.substr(method.find('/') + 1), params)
                                            : std::nullopt;
    result ? channel_.answer(id, *result) : channel_.refuse(id, kNoSuchMethod, text("there is no method `{}`", method));
  }

  Map initialise(const Json& params) {
    initialised_ = true;
    for (const Json& folder : params.contains("workspaceFolders") ? params["workspaceFolders"] : Json())
      workspace_.add_folder(path_of(folder.at("uri").get<std::string>()));
    if (params.contains("rootUri") && params["rootUri"].is_string())
      workspace_.add_folder(path_of(params["rootUri"].get<std::string>()));
    const Json::json_pointer refreshes("/capabilities/workspace/codeLens/refreshSupport");
    refreshes_ = params.contains(refreshes) && params[refreshes] == true;
    return capabilities();
  }

  void notice(const std::string& method, const Json& params) {
    if (method == "initialized") workspace_.library();
    if (method == "workspace/didChangeWatchedFiles") {
      for (const Json& change : params.at("changes")) workspace_.touch(path_of(change.at("uri").get<std::string>()));
    }
    if (!method.starts_with("textDocument/did")) return;
    const Json& document = params.at("textDocument");
    const auto uri = document.at("uri").get<std::string>();
    const std::string path = path_of(uri);
    if (document.contains("version") && document["version"].is_number_integer())
      versions_[path] = document["version"].get<Count>();
    if (method.ends_with("didOpen")) workspace_.open(path, uri, document.at("text").get<std::string>());
    if (method.ends_with("didSave")) workspace_.touch("");
    if (method.ends_with("didClose")) {
      workspace_.close(path);
      versions_.erase(path);
      channel_.notify("textDocument/publishDiagnostics", Map{{"uri", uri}, {"diagnostics", List{}}});
    }
    if (!method.ends_with("didChange") || !workspace_.files().texts.contains(path)) return;
    std::string content = workspace_.files().texts[path];
    for (const Json& change : params.at("contentChanges")) {
      const SourceFile file(path, content);
      const bool ranged = change.contains("range") && !change["range"].is_null();
      const std::size_t begin = ranged ? offset_in(file, change["range"].at("start")) : 0;
      const std::size_t end = ranged ? offset_in(file, change["range"].at("end")) : content.size();
      content.replace(begin, std::max(begin, end) - begin, change.at("text").get<std::string>());
    }
    workspace_.open(path, uri, std::move(content));
  }

  void publish() {
    for (const std::string& path : workspace_.take_stale()) {
      Map params{
          {"uri", workspace_.uri(path)},
          {"diagnostics", workspace_.in_library(path) ? List{} : diagnostics(workspace_, *workspace_.analysis(path))}};
      if (versions_.contains(path)) params.set("version", versions_[path]);
      channel_.notify("textDocument/publishDiagnostics", std::move(params));
    }
  }

  std::optional<Value> ask_of_document(const std::string& method, const Json& params) {
    const std::shared_ptr<Analysis> analysis =
        workspace_.analysis(path_of(params.at("textDocument").at("uri").get<std::string>()));
    const SourceFile& file = analysis->file();
    const auto cursor = [&] { return Cursor{workspace_, *analysis, offset_in(file, params.at("position"))}; };
    if (method == "completion") return completions(cursor());
    if (method == "signatureHelp") return signature_help(cursor());
    if (method == "hover") return hover(cursor());
    if (method == "definition") return definition(cursor());
    if (method == "references")
      return references(cursor(), params.value("/context/includeDeclaration"_json_pointer, true));
    if (method == "prepareRename") return prepare_rename(cursor());
    if (method == "rename") return rename(cursor(), params.at("newName").get<std::string>());
    if (method == "documentSymbol") return document_symbols(*analysis);
    if (method == "inlayHint") return inlay_hints(*analysis);
    if (method == "semanticTokens/full") return Map{{"data", semantic_tokens(*analysis)}};
    if (method == "codeLens") return lenses_.list(*analysis, workspace_.uri(analysis->file()));
    if (method == "codeAction")
      return quick_fixes({workspace_, *analysis, offset_in(file, params.at("range").at("start"))},
                         offset_in(file, params.at("range").at("end")));
    if (method != "formatting") return std::nullopt;
    Diagnostics shown_already;
    std::optional<std::string> laid_out = syntax::format(file, shown_already);
    if (!laid_out || *laid_out == file.content()) return List{};
    const std::uint32_t start = offset_of(file, 0, 0);
    return List{edit_of({&file, start, static_cast<std::uint32_t>(file.content().size())}, laid_out->substr(start))};
  }

  /// It runs beside the editing, on the files as they are now.
  void simulate(const Json& id, const std::string& path) {
    ++simulating_;
    std::thread([this, id, path, texts = workspace_.files().texts] {
      guarded(id, [&] {
        const Lenses::Simulated outcome = lenses_.simulate(path, texts);
        if (channel_.owes(id))
          channel_.notify("window/showMessage", Map{{"type", outcome.feasible ? 3 : 1}, {"message", outcome.message}});
        if (refreshes_) channel_.ask("workspace/codeLens/refresh");
        channel_.answer(id, Map{{"workloads", outcome.workloads}, {"feasible", outcome.feasible}});
      });
      --simulating_;
    }).detach();
  }

  Channel channel_;
  Workspace workspace_;
  std::map<std::string, Count> versions_;
  Lenses lenses_;
  std::atomic<int> simulating_ = 0;
  bool initialised_ = false;
  bool shut_down_ = false;
  bool refreshes_ = false;
};

}  // namespace

int serve(std::istream& in, std::ostream& out) { return Server(in, out).run(); }

}  // namespace xhs::tools::lsp
