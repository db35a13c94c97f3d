// Starts `xhsc --lsp` for .xhs files. Every feature is the server's.
import { workspace, type ExtensionContext } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client: LanguageClient | undefined;

export async function activate(context: ExtensionContext): Promise<void> {
  const command = workspace.getConfiguration("xhs").get<string>("program", "xhsc");
  const specs = workspace.createFileSystemWatcher("**/*.xhs");
  context.subscriptions.push(specs);
  client = new LanguageClient("xhs", "XHS", { command, args: ["--lsp"] }, {
    documentSelector: [{ scheme: "file", language: "xhs" }, { scheme: "untitled", language: "xhs" }],
    synchronize: { fileEvents: specs },
  });
  await client.start();
}

export async function deactivate(): Promise<void> {
  await client?.stop();
}
