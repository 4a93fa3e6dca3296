"use strict";
// Only one page of samples is ever in the document, and users' text is only ever set as text.
const PAGE_SIZE = 50;
const byId = (id) => document.getElementById(id);
const { samples, texts } = JSON.parse(byId("data").textContent);
const filters = {
  all: () => true,
  wrong: (sample) => sample.wrong,
  imperfect: (sample) => sample.score !== null && sample.score < byId("samples").dataset.best - 1e-4,
  late: (sample) => sample.late,
  marked: (sample) => sample.marks.length > 0 || sample.status !== "ok",
  unseen: (sample) => sample.details.model_calls === 0,
};
const orders = {
  id: (sample) => sample.id,
  score: (sample) => sample.score ?? Infinity,
  confidence: (sample) => confidenceOf(sample) ?? Infinity,
  seconds: (sample) => -sample.seconds,
};
const DEFAULTS = { show: "all", task: "", sort: "id", search: "" };
let start = 0;

const confidenceOf = ({ details }) => (typeof details.confidence === "number" ? details.confidence : null);
// With spaces, so that a line of JSON wraps between its numbers and not within one.
const asText = (value) =>
  typeof value === "string" ? value : JSON.stringify(value, null, 1).replace(/(,?)\n */g, (_, comma) => comma && ", ");
const idOf = (sample) => sample.own_id ?? String(sample.id);

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  element.className = className;
  return element;
}

function fromModel(exchange) {
  if (exchange.wrote) return exchange.wrote.join("\n");
  const steps = [...(exchange.earlier ?? []), exchange.likeliest].map((likeliest) =>
    Object.entries(likeliest)
      .sort((a, b) => b[1] - a[1])
      .map(([text, logprob]) => `${text.trim()} (${chance(logprob)})`)
      .join(", "),
  );
  return steps.map((step, at) => (steps.length > 1 ? `step ${at + 1}: ${step}` : step)).join("\n");
}

function chance(logprob) {
  // Every whole sentence would round to 0.0%.
  const percent = 100 * Math.exp(logprob);
  return percent >= 0.1 ? `${percent.toFixed(1)}%` : `log-probability ${logprob.toFixed(1)}`;
}

function addSample(parent, sample) {
  const entry = add(parent, "details", "", sample.wrong ? "sample wrong" : "sample");
  const summary = add(entry, "summary", "", "line");
  const marks = sample.status === "ok" ? sample.marks : [sample.status, ...sample.marks];
  add(summary, "span", idOf(sample), "id");
  add(summary, "span", sample.task, "task");
  add(summary, "span", sample.preview ?? sample.prompt.slice(0, 200), "input");
  add(summary, "span", asText(sample.output).slice(0, 200).replaceAll("\n", " · "), "answer");
  add(summary, "span", sample.score === null ? "unscored" : sample.score.toFixed(2), "score");
  add(summary, "span", confidenceOf(sample)?.toFixed(2) ?? "", "confidence");
  add(summary, "span", `${sample.seconds.toFixed(2)} s`);
  add(summary, "span", marks.join(", "), "marks");
  const list = add(entry, "dl");
  // What the model wrote, sooner than its later Yes or No about that.
  const own = sample.exchanges.findLast((exchange) => exchange.wrote) ?? sample.exchanges.at(-1);
  const shown = [
    ["input", sample.prompt],
    ["answer", sample.output],
    // A sample of many steps has no one text behind its answer.
    ["model's own", own && !sample.details.deadlines ? fromModel(own) : null],
    ["reference", sample.reference],
    ["wrong cells", sample.wrong_cells || null],
    ["score", sample.score === null ? null : `${sample.score.toFixed(3)}, by ${sample.metric}`],
    ["task", sample.task === "all" ? null : sample.task],
    ["status", sample.status],
    ["marks", sample.marks.join(", ") || null],
    ["your row", sample.columns.map(([name, cell]) => `${name}: ${asText(cell)}`).join("\n") || null],
    ["place", sample.own_id === null ? null : `${sample.id}, its id in predictions.jsonl`],
    ["decided by", [texts[sample.decider], sample.reasons].filter(Boolean).join("\n")],
    ["sent", sample.lacks_prompts ? "Left out for size. The prompts are in predictions.jsonl." : null],
    ...sample.exchanges.flatMap((exchange) => [
      ["sent", exchange.sent.map(([role, at]) => `[${role}] ${texts[at]}`).join("\n")],
      ["got back", fromModel(exchange)],
    ]),
  ];
  for (const [name, value] of [...shown, ...Object.entries(sample.details)]) {
    if (value === null) continue;
    add(list, "dt", name.replaceAll("_", " "));
    add(list, "dd", asText(value));
  }
}

function holds(sample, words) {
  const fields = [sample.prompt, sample.output, sample.reference ?? "", sample.task, ...sample.marks];
  const searched = [...fields, ...sample.columns.map(([, cell]) => cell)];
  return searched.some((field) => asText(field).toLowerCase().includes(words));
}

// The address holds the state, so that Back, a reload and a shared link all show the same list.
function showAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  for (const [name, usual] of Object.entries(DEFAULTS)) {
    const [control, value] = [byId(name), address.get(name) ?? usual];
    if (control.value !== value) control.value = value;
    if (control.selectedIndex === -1) control.value = usual;
  }
  const [task, words, key] = [byId("task").value, byId("search").value.toLowerCase(), orders[byId("sort").value]];
  const matching = samples
    .filter(filters[byId("show").value])
    .filter((sample) => (!task || sample.task === task) && (!words || holds(sample, words)))
    .sort((a, b) => key(a) - key(b) || 0);
  start = Math.max(0, Math.trunc(address.get("from")) || 0);
  if (start >= matching.length) start = 0;
  const page = matching.slice(start, start + PAGE_SIZE);
  byId("samples").replaceChildren();
  page.forEach((sample) => addSample(byId("samples"), sample));
  const found = page.length ? `${start + 1} to ${start + page.length} of ${matching.length}` : "none match";
  const unlisted = byId("samples").dataset.total - samples.length;
  const caveat = `, but the list is cut: ${unlisted.toLocaleString("en")} more samples were not searched`;
  byId("count").value = words && unlisted ? found + caveat : found;
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE_SIZE >= matching.length;
}

function goTo(from, isTyping = false) {
  const chosen = Object.keys(DEFAULTS).filter((name) => byId(name).value !== DEFAULTS[name]);
  const address = new URLSearchParams(chosen.map((name) => [name, byId(name).value]));
  if (from) address.set("from", from);
  const goesOn = isTyping && new URLSearchParams(location.hash.slice(1)).has("search");
  history[goesOn ? "replaceState" : "pushState"](null, "", `#${address}`);
  showAddress();
}

const tasks = [...new Set(samples.map((sample) => sample.task))];
tasks.sort(new Intl.Collator(undefined, { numeric: true }).compare);
for (const task of tasks) add(byId("task"), "option", task).value = task;
const hasConfidence = samples.some((sample) => confidenceOf(sample) !== null);
const longestId = samples.reduce((longest, sample) => Math.max(longest, idOf(sample).length), 0);
document.body.style.setProperty("--id-width", `${longestId + 2}ch`);
if (samples[0].own_id === null) byId("headings").querySelector(".id").textContent = "Place";
byId("task").hidden = tasks.length < 2;
document.body.classList.toggle("one-task", tasks.length < 2);
document.body.classList.toggle("no-confidence", !hasConfidence);
if (!hasConfidence) byId("sort").querySelector("[value=confidence]").remove();
if (!samples.some(filters.wrong)) byId("show").querySelector("[value=wrong]").remove();
byId("filters").addEventListener("input", (event) => goTo(0, event.target.id === "search"));
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("previous").addEventListener("click", () => goTo(Math.max(0, start - PAGE_SIZE)));
byId("next").addEventListener("click", () => goTo(start + PAGE_SIZE));
for (const event of ["popstate", "pageshow"]) addEventListener(event, showAddress);
showAddress();
