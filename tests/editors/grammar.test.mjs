// The TextMate grammar, run by VS Code's own tokeniser, and the packaged extension.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

await oniguruma.loadWASM(readFileSync("node_modules/vscode-oniguruma/release/onig.wasm"));
const grammar = await new textmate.Registry({
  onigLib: Promise.resolve({ createOnigScanner: (patterns) => new oniguruma.OnigScanner(patterns), createOnigString: (text) => new oniguruma.OnigString(text) }),
  loadGrammar: async () => JSON.parse(readFileSync("tools/vscode/syntaxes/xhs.tmLanguage.json", "utf8")),
}).loadGrammar("source.xhs");

test("each word gets its scope", () => {
  for (const [line, word, scope] of [
    ["node box(n: int) {", "node", "storage.type"],
    ["node box(n: int) {", "box", "entity.name.type"],
    ["  memory = hbm(80 GB, 3.35 TB/s)", "memory", "variable.other"],
    ["  memory = hbm(80 GB, 3.35 TB/s)", "TB/s", "support.type.unit"],
    ["  memory = hbm(80 GB, 3.35 TB/s)", "hbm", "entity.name.function"],
    ["param n = 1 in 1..65_536 step 2", "in", "keyword.control"],
    ["param n = 1 in 1..65_536 step 2", "65_536", "constant.numeric"],
    ["rack r { part gpus[8] = h100; link = 2 }", "part", "keyword.other"],
    ["rack r { part gpus[8] = h100; link = 2 }", "link", "variable.other"],
    ["rack r { part gpus[8] = h100; link = 2 }", "h100", "variable.other"],
    ["from std.nvidia import a as b", "import", "keyword.other"],
    ['let s = "a // b" /// c', "a // b", "string.quoted.double"],
    ['let s = "a // b" /// c', "/// c", "comment.line.documentation"],
  ]) {
    const token = grammar.tokenizeLine(line, textmate.INITIAL).tokens.find((own) => line.slice(own.startIndex, own.endIndex) === word);
    assert.equal(token?.scopes.at(-1), `${scope}.xhs`, `${word} in ${line}`);
  }
});

test("the package holds the client and the grammar", () => {
  const archive = readFileSync("tools/vscode/xhs.vsix", "latin1");
  for (const name of ["out/extension.js", "syntaxes/xhs.tmLanguage.json", "language-configuration.json"]) assert.ok(archive.includes(`extension/${name}`), name);
});
