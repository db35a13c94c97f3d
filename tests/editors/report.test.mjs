// The report in headless Chromium, with no network.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const folder = resolve("build/screenshots");
mkdirSync(folder, { recursive: true });
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(() => browser.close());

/** Opens the report of a call, and fails on any error or any request of the page. */
async function open(name, ...call) {
  const results = JSON.parse(spawnSync("xhsc", [...call, "--json", "--report", `${folder}/${name}.html`], { maxBuffer: 1 << 28 }).stdout);
  const page = await (await browser.newContext({ offline: true, viewport: { width: 1180, height: 1000 } })).newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith("file:") || faults.push(request.url()));
  await page.goto(`file://${folder}/${name}.html`);
  assert.deepEqual(faults, []);
  await page.waitForSelector("body[data-drawn]", { timeout: 120_000 });
  assert.deepEqual(faults, []);
  await page.screenshot({ path: `${folder}/${name}.png`, fullPage: true });
  return { page, results, sections: await page.$$eval("section", (all) => all.map((own) => own.id)) };
}

const figure = (words) => Number(words.split(" ")[0].replaceAll(",", ""));
const sum = (all) => all.reduce((a, b) => a + b, 0);
const column = (page, section, place) => page.locator(`${section} td:nth-child(${place})`).allInnerTexts();
const drawn = (page) => page.evaluate(() => JSON.parse(document.getElementById("data").textContent));

async function holdAgainstResults(page, { system, workloads }) {
  assert.equal(sum((await column(page, "#racks", 1)).map(figure)), system.rack_count);
  const costs = (await column(page, "#costs", 4)).slice(1).map(figure);
  const known = system.cost ?? system.partial.cost.known;
  if (known > 0) {
    const rounding = costs.length / 2;
    assert.ok(Math.abs(costs.pop() - known) <= rounding);
    assert.ok(Math.abs(sum(costs) - known) <= rounding);
  }
  for (const { name, timeline } of (await drawn(page)).workloads) {
    if (!("step_time" in workloads[name] && "mfu" in workloads[name])) continue;
    const stages = new Set(timeline.spans.map((span) => /^pipeline \d+, stage (\d+)$/.exec(span.track)?.[1]).filter(Boolean));
    assert.equal(stages.size, Math.min(64, workloads[name].plan.pp));
    assert.ok(await page.locator(`#workload-${name} .chart`).last().isVisible());
  }
}

for (const example of globSync("examples/**/*.xhs").filter((path) => /^system = /m.test(readFileSync(path, "utf8"))).sort()) {
  test(`${example}: racks, costs and stages agree with the JSON, on a desktop, in print and on a phone`, async () => {
    const name = example.replace(/\W/g, "_");
    const { page, results } = await open(name, example, "--simulate");
    await holdAgainstResults(page, results);
    await page.emulateMedia({ media: "print" });
    await holdAgainstResults(page, results);
    await page.emulateMedia({ media: "screen" });
    await page.setViewportSize({ width: 390, height: 800 });
    await page.reload();
    await page.waitForSelector("body[data-drawn]");
    await holdAgainstResults(page, results);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
    await page.context().close();
  });
}

test("a purchase leads with its confidence, and itemises the cost of ownership", async () => {
  const { page, results } = await open("purchase", "examples/purchase/decision.xhs", "--explore");
  assert.match(await page.textContent(".confidence"), new RegExp(`^Confidence ${Math.round(100 * results.explore.confidence)}%`));
  assert.ok((await page.locator(".confidence").boundingBox()).y < 1000);
  const items = (await column(page, "#ownership", 2)).map(figure);
  assert.ok(Math.abs(items.pop() - results.explore.best.system.tco) <= 1);
  assert.ok(Math.abs(sum(items) - results.explore.best.system.tco) <= items.length);
});

test("where contention sets the pace, the sensitivities are those of simulations", async () => {
  const { page } = await open("contended", "examples/two_sites.xhs", "--simulate");
  const { results } = await open("simulated", "examples/two_sites.xhs", "--sensitivity");
  const changes = ({ params }) => params.map(({ change }) => change);
  assert.deepEqual(changes((await drawn(page)).sensitivity), changes(results.sensitivity));
});

test("a search that finds nothing feasible says so first", async () => {
  writeFileSync(`${folder}/none.xhs`, `from std.nvidia import superpod
param nodes = 8 in [8, 16]
system = superpod(nodes = nodes)
require system.power <= 1 kW
minimize system.cost`);
  const { page } = await open("none", `${folder}/none.xhs`, "--explore");
  assert.equal(await page.textContent("#answer h2"), "No design that was searched is feasible");
});

test("a search: the answer first, a front to hover over, and a table that sorts", async () => {
  const { page, results, sections } = await open("design", "examples/design.xhs", "--explore");
  assert.deepEqual(sections, ["answer", "front", "designs", "topology", "racks", "costs", "ownership", "workload-pretrain", "sensitivity", "estimates"]);
  const { server, nodes } = results.explore.best.params;
  assert.match(await page.textContent("h1"), new RegExp(`server = ${server}, nodes = ${nodes}`));
  assert.equal(await page.locator("#front .scatterlayer .tracePareto .point").count(), results.explore.front.length);
  await page.locator("#front .chart").scrollIntoViewIfNeeded();
  const baseline = await page.locator("#front .scatterlayer .tracebaseline .point").boundingBox();
  await page.mouse.move(baseline.x + baseline.width / 2, baseline.y + baseline.height / 2);
  assert.match(await page.textContent("#front .hovertext"), /server = dgx_h100nodes = 64/);
  const front = page.locator("#front .scatterlayer .tracePareto .point");
  const onFront = results.explore.front.map(({ params }) => `server = ${params.server}nodes = ${params.nodes}oversubscription = ${params.oversubscription}`);
  for (const point of await front.all()) {
    const box = await point.boundingBox();
    await page.mouse.move(box.x + box.width / 2, box.y + box.height / 2);
    await page.waitForFunction((all) => all.some((own) => document.querySelector("#front .hovertext")?.textContent.startsWith(own)), onFront);
  }
  // A chart that can be dragged would keep a swipe from scrolling the page.
  assert.deepEqual([...new Set(await page.$$eval(".js-plotly-plot", (all) => all.map((chart) => chart.layout.dragmode)))], [false]);
  const counts = results.explore.points.map((point) => point.params.nodes).sort((a, b) => a - b);
  for (const expected of [counts, counts.toReversed()]) {
    await page.click("#designs th button:text-is('nodes')");
    assert.deepEqual((await page.locator("#designs tbody td:nth-child(2)").allTextContents()).map(Number), expected);
  }
});

test("sweeps give curves, and serving and task graphs their timelines", async () => {
  const { page } = await open("serving", "examples/serving/cost_per_token.xhs", "--explore");
  assert.equal(await page.locator("#sweeps .chart").first().locator(".point").count(), 3);
  assert.equal(await page.locator("#workload-chat .chart").count(), 4);
  assert.ok((await open("tasks", "examples/recommendation.xhs")).sections.includes("workload-rank"));
});

test("strings from a spec stay text", async () => {
  const odd = "</script><img src=x onerror=alert(1)><a href='https://example.invalid'>link</a>";
  writeFileSync(`${folder}/odd.xhs`, `sweep note = "${odd}" in ["${odd}", "b"]
node box(note: string) { base_cost = if note == "b" then 1 USD else 2 USD; source = "an estimate ${odd}" }
system = box(note)
minimize system.cost`);
  const { page } = await open("odd", `${folder}/odd.xhs`, "--explore");
  assert.ok((await page.textContent("h1")).includes(odd));
  assert.ok((await page.textContent("#sweeps")).includes(odd));
  assert.equal(await page.locator("main img, main a").count(), 0);
});

test("a deep pipeline, a quote and a named baseline are drawn as they are", async () => {
  writeFileSync(`${folder}/deep.xhs`, `from std.models import llama3_70b
from std.nvidia import dgx_h100, superpod
override dgx_h100 { cost = 300_000 USD }
param nodes = 128 in 128..<160
system = superpod(nodes = nodes)
baseline = superpod(nodes = 144)
workload pretrain: training { model = llama3_70b; sequence = 8192; global_batch = 512; plan { tp = 8; cp = 1; pp = 16; dp = 8; vp = 1; micro_batch = 1; zero = 1 } }
minimize system.cost`);
  const { page, results } = await open("deep", `${folder}/deep.xhs`, "--explore");
  await holdAgainstResults(page, results);
  assert.match(await page.textContent("#estimates"), /dgx_h100Its price is the one given in/);
  assert.match(await page.textContent("#answer"), /The question: minimize system.cost.The baseline: superpod\(.*nodes = 144/);

  const { baseline, workloads } = await drawn(page);
  assert.deepEqual(baseline.params, {});
  const { spans } = workloads[0].timeline;
  const tracks = [...new Set(spans.map((span) => span.track))];
  assert.deepEqual(tracks.slice(0, 16), Array.from({ length: 16 }, (_, stage) => `pipeline 0, stage ${stage}`));
  const { breakdown, step_time: step } = results.workloads.pretrain;
  const passes = (track) => sum(spans.filter((span) => span.track === track && /ward|gradient/.test(span.activity)).map((span) => span.length));
  assert.ok(Math.abs(Math.max(...tracks.map(passes)) - breakdown.compute - breakdown.recompute - breakdown.host) < 0.02 * step);

  await page.emulateMedia({ media: "print" });
  assert.ok(await page.$eval("#designs .scroll", (table) => table.scrollHeight === table.clientHeight));
  await page.emulateMedia({ media: "screen" });
  await page.setViewportSize({ width: 390, height: 800 });
  await page.reload();
  await page.waitForSelector("body[data-drawn]");
  await page.screenshot({ path: `${folder}/phone.png`, fullPage: true });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
});
