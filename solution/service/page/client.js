// The service's chat route, with each way that it can fail given a name.
const SERVICE = new URL("..", import.meta.url);
const SILENCE_MS = 20_000; // the service sends a chunk at least every 5 s

export class ServiceError extends Error {
  /** `retryAfter` is in seconds, and is 0 unless waiting will help. */
  constructor(kind, retryAfter = 0) {
    super(kind);
    Object.assign(this, { kind, retryAfter });
  }
}

export async function isLoading() {
  const response = await fetch(new URL("health", SERVICE)).catch(() => null);
  return response !== null && !response.ok && errorOf(response).kind === "loading";
}

/** The whole reply, which `onText` sees as it grows. Any failure is a ServiceError. */
export async function fetchReply(messages, key, signal, onText) {
  const headers = headersWith(key);
  const request = new AbortController();
  const abort = () => request.abort();
  signal.addEventListener("abort", abort);
  let silence = setTimeout(abort, SILENCE_MS);
  try {
    const response = await fetch(new URL("v1/chat/completions", SERVICE), {
      method: "POST",
      headers,
      body: JSON.stringify({ messages, stream: true }),
      signal: request.signal,
    });
    if (!response.ok) throw errorOf(response, key);
    let content = "";
    for await (const { choices: [choice], cards } of chunksOf(response)) {
      clearTimeout(silence);
      silence = setTimeout(abort, SILENCE_MS);
      content += choice.delta.content ?? "";
      if (choice.finish_reason) return { content, cards, isCut: choice.finish_reason === "length" };
      onText(content);
    }
    throw new ServiceError("lost");
  } catch (error) {
    if (error instanceof ServiceError) throw error;
    throw new ServiceError(request.signal.aborted ? "silent" : "lost");
  } finally {
    clearTimeout(silence);
    signal.removeEventListener("abort", abort);
  }
}

function headersWith(key) {
  const headers = new Headers({ "Content-Type": "application/json" });
  try {
    if (key) headers.set("Authorization", `Bearer ${key}`);
  } catch {
    throw new ServiceError("keyWrong"); // it has characters that no header can hold
  }
  return headers;
}

function errorOf({ status, headers }, key) {
  const retryAfter = Number(headers.get("Retry-After"));
  if (status === 401) return new ServiceError(key ? "keyWrong" : "keyNeeded");
  if (status === 413 || status === 422) return new ServiceError("tooLong");
  if (status === 429) return new ServiceError("busy", retryAfter || 5);
  if (status === 503 && retryAfter) return new ServiceError("loading", retryAfter);
  return new ServiceError("unavailable");
}

async function* chunksOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const events = (pending + part.value).split("\n\n");
    pending = events.pop();
    for (const event of events) yield JSON.parse(event.slice("data: ".length));
  }
}
