"use strict";
// Only one page of samples is ever in the document, and users' text is only ever set as text.
const PAGE_SIZE = 50;
const byId = (id) => document.getElementById(id);
const { samples, texts } = JSON.parse(byId("data").textContent);
const filters = {
  all: () => true,
  wrong: (sample) => sample.score !== null && sample.score < 0.5,
  imperfect: (sample) => sample.score !== null && sample.score < 0.9999,
  late: (sample) => sample.late,
  marked: (sample) => sample.marks.length > 0 || sample.status !== "ok",
  unseen: (sample) => sample.details.model_calls === 0,
};
let matching = samples;
let start = 0;

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  element.className = className;
  return element;
}

function fromModel(exchange) {
  if (exchange.wrote) return exchange.wrote.join("\n");
  const likeliest = Object.entries(exchange.likeliest).sort((a, b) => b[1] - a[1]);
  return likeliest.map(([text, logprob]) => `${text.trim()} (${chance(logprob)})`).join(", ");
}

function chance(logprob) {
  // Every whole sentence would round to 0.0%.
  const percent = 100 * Math.exp(logprob);
  return percent >= 0.1 ? `${percent.toFixed(1)}%` : `log-probability ${logprob.toFixed(1)}`;
}

function addSample(parent, sample) {
  const entry = add(parent, "details", "", filters.wrong(sample) ? "sample wrong" : "sample");
  const summary = add(entry, "summary");
  for (const text of [sample.id, sample.task, sample.prompt.slice(0, 200), asText(sample.output)]) {
    add(summary, "span", text);
  }
  add(summary, "span", sample.score === null ? "unscored" : sample.score.toFixed(2), "score");
  add(summary, "span", `${sample.seconds.toFixed(2)} s`);
  const marks = sample.status === "ok" ? sample.marks : [sample.status, ...sample.marks];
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
    ["decided by", texts[sample.decider]],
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

function showPage(from) {
  start = from;
  const page = matching.slice(start, start + PAGE_SIZE);
  byId("samples").replaceChildren();
  page.forEach((sample) => addSample(byId("samples"), sample));
  byId("count").value = page.length
    ? `${start + 1} to ${start + page.length} of ${matching.length}`
    : "none match";
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE_SIZE >= matching.length;
}

function applyFilters() {
  const task = byId("task").value;
  const words = byId("search").value.toLowerCase();
  const holdsWords = (sample) => `${sample.prompt} ${asText(sample.output)}`.toLowerCase().includes(words);
  matching = samples
    .filter(filters[byId("show").value])
    .filter((sample) => (!task || sample.task === task) && (!words || holdsWords(sample)));
  showPage(0);
}

for (const task of new Set(samples.map((sample) => sample.task))) {
  add(byId("task"), "option", task).value = task;
}
byId("filters").addEventListener("input", applyFilters);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("previous").addEventListener("click", () => showPage(start - PAGE_SIZE));
byId("next").addEventListener("click", () => showPage(start + PAGE_SIZE));
applyFilters();
