-- The language server through Neovim's own client, set up as docs/editing.md says.
local folder = vim.fn.tempname() .. " µ"
vim.fn.mkdir(folder .. "/.git", "p")
vim.env.XDG_CACHE_HOME = folder .. "/.cache"
vim.o.swapfile = false
local docs = table.concat(vim.fn.readfile("docs/editing.md"), "\n")
assert(load(docs:match("```lua\n(.-)```")))()

vim.fn.writefile({
  "from std.nvidia import h100_sxm",
  "/// A small server.",
  "node box(count: int = 2) {",
  "  part gpus[count] = h100_sxm",
  "  fabric net = ideal(1 TB/s, cost_per_device = 0 USD, power_per_device = 0 W) over gpus",
  "  max_power = 3 kW",
  "}",
}, folder .. "/parts.xhs")
vim.fn.writefile({ 'from "parts.xhs" import box', "let spare = box(count = 1)" }, folder .. "/unopened.xhs")
local design = {
  'from "parts.xhs" import box',
  "param size = 4 in 1..8",
  'let note = "😀"; let twice = 2 * size',
  "system = box(size)",
  "workload w: kernel { op = gemm(8192, 8192, 8192) }",
  "report watts = system.gpus[0].power",
}
vim.fn.writefile(design, folder .. "/design.xhs")

local function open(name)
  vim.cmd.edit(vim.fn.fnameescape(folder .. "/" .. name))
  assert(vim.wait(60000, function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end), "no client")
  return vim.api.nvim_get_current_buf()
end
local parts = open("parts.xhs")
local main = open("design.xhs")
local client = vim.lsp.get_clients()[1]

local function expect(what, found, wanted)
  local holds = type(wanted) == "string" and (type(found) == "string" and found or vim.inspect(found)):find(wanted, 1, true)
  assert(holds or vim.deep_equal(found, wanted), what .. ": wanted " .. vim.inspect(wanted) .. " in " .. vim.inspect(found))
end
local function text_of(buffer) return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), "\n") end
local function set_line(buffer, number, words) vim.api.nvim_buf_set_lines(buffer, number - 1, number, false, { words }) end

--- Asks with the cursor at the end of the first `words` on a line.
local function ask(method, line, words, more)
  local content = vim.api.nvim_buf_get_lines(0, line - 1, line, false)[1]
  local column = vim.str_utfindex(content, "utf-16", select(2, content:find(words, 1, true)))
  local position = { line = line - 1, character = column }
  local params = { textDocument = { uri = vim.uri_from_bufnr(0) }, position = position, range = { start = position, ["end"] = position } }
  local reply = client:request_sync("textDocument/" .. method, vim.tbl_extend("force", params, more or {}), 60000)
  return reply.result, reply.err
end
local function faults(count)
  assert(vim.wait(60000, function() return #vim.diagnostic.get(main) == count end), vim.inspect(vim.diagnostic.get(main)))
  return vim.diagnostic.get(main)
end
local function reset()
  vim.api.nvim_buf_set_lines(main, 0, -1, false, design)
  ask("hover", 1, "box")
  faults(0)
end
local function completed(typed)
  set_line(main, 7, typed)
  local items = {}
  for _, item in ipairs(ask("completion", 7, (typed:gsub(" ?[)}]$", "")))) do items[item.label] = item end
  return items
end

-- Hover, definitions, references and symbols.
expect("a value past an emoji", ask("hover", 3, "twice").contents.value, "= 8")
expect("a doc comment", ask("hover", 4, "box").contents.value, "A small server.")
expect("totals", ask("hover", 4, "box").contents.value, "2.8 kW")
expect("a figure", ask("hover", 6, "power").contents.value, "= 700 W")
expect("its source", ask("hover", 6, "power").contents.value, "Source: ")
expect("a definition", vim.uri_to_fname(ask("definition", 6, "gpus").uri), folder .. "/parts.xhs")
expect("references", #ask("references", 4, "box", { context = { includeDeclaration = true } }), 5)
expect("symbols", vim.tbl_map(function(symbol) return symbol.name end, ask("documentSymbol", 1, "box")), { "size", "note", "twice", "system", "w", "watts" })
expect("workspace symbols", client:request_sync("workspace/symbol", { query = "spa" }, 60000).result[1].name, "spare")
expect("a hint", ask("inlayHint", 1, "box")[1].label, "4 GPUs")
expect("a signature", ask("signatureHelp", 5, "8192, ").activeParameter, 1)
assert(vim.wait(60000, function() return #(vim.lsp.semantic_tokens.get_at_pos(main, 3, 10) or {}) > 0 end))
expect("a colour", vim.lsp.semantic_tokens.get_at_pos(main, 3, 10)[1].type, "class")
open("parts.xhs")
local place = ask("definition", 4, "h100_sxm")
expect("the library", vim.fn.readfile(vim.uri_to_fname(place.uri))[place.range.start.line + 1], "accelerator h100_sxm")
expect("no rename there", select(2, ask("prepareRename", 4, "h100_sxm")).message, "your own files")
open("design.xhs")

-- Completion on half-typed lines.
expect("fields", completed("workload t: training { glo }").global_batch.detail, "int")
expect("choices", completed("workload t: training { precision = }").fp8.kind, 20)
expect("units", completed("rack r { max_power = 40 k }").kW.detail, "Power")
expect("parts", completed("let a = system.").gpus.kind, 5)
expect("ports", completed("let a = system.gpus.").scale_up.detail, "port")
expect("arguments", completed("let a = box()")["count ="].detail, "int")
vim.lsp.util.apply_text_edits(completed("let a = dgx_h").dgx_h200.additionalTextEdits, main, "utf-16")
expect("an import", text_of(main), "from std.nvidia import dgx_h200\n")
reset()

-- Diagnostics and their fixes.
for _, case in ipairs({
  { 3, "let twice = 2 * siez", "unknown-name", "2 * size" },
  { 3, "let model = llama3_8b", "unknown-name", "from std.models import llama3_8b" },
  { 2, "param size = 6 in 1..8", "rack-power", "param size = 4 in" },
}) do
  set_line(main, case[1], case[2])
  local fault = faults(1)[1]
  expect("a code", fault.code, case[3])
  vim.lsp.util.apply_workspace_edit(ask("codeAction", fault.lnum + 1, " ", { context = { diagnostics = {} } })[1].edit, "utf-16")
  expect("a fix", text_of(main), case[4])
  faults(0)
  reset()
end
set_line(parts, 6, "  max_power = 2 kW")
expect("an unsaved import", faults(1)[1].user_data.lsp.relatedInformation[1].location.uri, "parts.xhs")
set_line(parts, 6, "  max_power = 3 kW")
faults(0)

-- The lens, and cancelling it.
local command = ask("codeLens", 1, "box")[1].command
vim.lsp.handlers["window/showMessage"] = function() end
expect("a simulation", client:request_sync("workspace/executeCommand", command, 60000).result.feasible, true)
expect("its lens", ask("codeLens", 1, "box")[1].command.title, "TFLOP/s")
set_line(main, 7, "workload slow: sparse_lu { grid = [70, 70, 70]; ordering = metis }")
ask("hover", 1, "box")
local answered = false
local _, id = client:request("workspace/executeCommand", command, function(_, result) answered = result ~= nil end)
client:cancel_request(id)
assert(vim.wait(60000, function() return client.requests[id] == nil end))
expect("no result once cancelled", answered, false)
reset()

-- Renaming across files, and formatting.
expect("a clash", select(2, ask("rename", 2, "size", { newName = "twice" })).message, "already")
for _, step in ipairs({ { 4, "box", "server" }, { 6, "gpus", "cards" } }) do
  vim.lsp.util.apply_workspace_edit(ask("rename", step[1], step[2], { newName = step[3] }), "utf-16")
end
expect("here", text_of(main), "system = server(size)")
expect("in the import", text_of(parts), "over cards")
expect("in an unopened file", text_of(vim.fn.bufnr(folder .. "/unopened.xhs")), "let spare = server(count = 1)")
vim.lsp.buf.format({ timeout_ms = 60000 })
expect("a layout", text_of(main), '"😀"\nlet twice')

client:stop()
vim.fn.delete(folder, "rf")
print("neovim: all passed\n")
