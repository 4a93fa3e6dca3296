"use strict";
// Users' and products' text is only ever set as text.
const byId = (id) => document.getElementById(id);
const log = byId("log");
const hint = log.firstElementChild;
let messages = [];
let inFlight = null;

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  element.className = className;
  log.scrollTop = log.scrollHeight;
  return element;
}

function showEnding({ products, marks }) {
  const cards = products.length ? add(log, "div", "", "products") : null;
  for (const product of products) {
    const card = add(cards, "dl");
    for (const [name, value] of Object.entries(product).filter(([, text]) => text)) {
      add(card, "dt", name);
      add(card, "dd", value);
    }
  }
  if (marks.length) add(log, "p", `Marked: ${marks.join(", ")}`, "note");
}

async function* chunksOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const events = (pending + part.value).split("\n\n");
    pending = events.pop();
    for (const data of events.map((event) => event.slice("data: ".length))) {
      if (data === "[DONE]") return;
      yield JSON.parse(data);
    }
  }
  throw new Error("The reply broke off.");
}

async function ask(said, bubble, signal) {
  const response = await fetch("v1/chat/completions", {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${byId("key").value}` },
    body: JSON.stringify({ messages: [...messages, said], stream: true }),
    signal,
  });
  if (response.status === 401) byId("key").hidden = false;
  if (!response.ok) {
    const refusal = await response.json().catch(() => null);
    throw new Error(refusal?.error?.message ?? `The service answered ${response.status}.`);
  }
  for await (const chunk of chunksOf(response)) {
    bubble.append(chunk.choices[0].delta.content ?? "");
    log.scrollTop = log.scrollHeight;
    if (chunk.products) showEnding(chunk);
  }
  messages.push(said, { role: "assistant", content: bubble.textContent });
}

byId("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const said = { role: "user", content: byId("text").value.trim() };
  if (!said.content || inFlight) return;
  const shown = [add(log, "p", said.content, "user"), add(log, "p", "", "assistant")];
  byId("text").value = "";
  byId("send").disabled = true;
  inFlight = new AbortController();
  try {
    await ask(said, shown[1], inFlight.signal);
  } catch (error) {
    if (error.name === "AbortError") return;
    shown.forEach((element) => element.remove());
    byId("text").value ||= said.content;
    add(log, "p", error.message, "problem");
  } finally {
    inFlight = null;
    byId("send").disabled = false;
  }
});

byId("reset").addEventListener("click", () => {
  inFlight?.abort();
  messages = [];
  log.replaceChildren(hint);
  byId("text").focus();
});
