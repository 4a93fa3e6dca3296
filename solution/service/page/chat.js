// Sending, waiting and trying again. A message is stored before it is sent, so nothing loses it.
import { fetchReply, isLoading } from "./client.js";
import { Conversation } from "./conversation.js";
import { stored } from "./storage.js";
import { View } from "./view.js";

const HEALTH_POLL_SECONDS = 3;

const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

export class Chat {
  #conversation;
  #embedded;
  #inFlight = null;
  #hasStarted = false;

  constructor({ title, embedded }) {
    this.#embedded = embedded;
    const view = (this.view = new View(title, embedded));
    view.form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#send();
    });
    view.keyForm.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#answer();
    });
    view.draft.addEventListener("input", () => stored.set("draft", view.draft.value));
    view.key.addEventListener("input", () => stored.set("key", view.key.value));
    view.retryButton.addEventListener("click", () => this.#answer());
    view.resetButton.addEventListener("click", () => this.#reset());
    // The back button revives the page as it was left, but the talk may have gone on elsewhere.
    addEventListener("pageshow", (event) => event.persisted && this.#hasStarted && this.#restore());
  }

  /** Until this is called the service is asked nothing. */
  start() {
    if (this.#hasStarted) return;
    this.#hasStarted = true;
    this.#restore();
  }

  #restore() {
    this.#cancel();
    this.#conversation = new Conversation();
    this.view.draft.value = stored.get("draft") ?? "";
    this.view.key.value = stored.get("key") ?? "";
    this.view.showTurns(this.#conversation.turns);
    if (this.#conversation.isUnanswered) this.#answer();
    else this.#tellWhileLoading();
  }

  async #tellWhileLoading() {
    const { turns } = this.#conversation;
    const isUntouched = () => turns === this.#conversation.turns;
    while ((await isLoading()) && isUntouched()) {
      this.view.notify("loading");
      await sleep(HEALTH_POLL_SECONDS);
    }
    if (isUntouched()) this.view.notify(null);
  }

  #send() {
    if (this.#inFlight) return;
    const content = this.view.draft.value.trim();
    if (content) {
      const turn = { role: "user", content };
      this.#conversation.addMessage(turn);
      this.view.addTurn(turn);
      this.#setDraft("");
      this.view.hideKeyboard();
    }
    this.#answer();
  }

  async #answer() {
    if (this.#inFlight || !this.#conversation.isUnanswered) return;
    const { queued } = this.#conversation;
    const { signal } = (this.#inFlight = new AbortController());
    this.view.notify(null);
    this.view.setWaiting(true, queued);
    try {
      const turn = { role: "assistant", ...(await this.#replyOnceReady(signal)) };
      if (signal.aborted) return;
      this.#conversation.addReply(turn);
      this.#cancel();
      this.view.hideKeyField();
      this.view.addTurn(turn, queued);
      this.#answer();
    } catch (error) {
      if (signal.aborted) return;
      this.#cancel();
      this.#explain(error.kind);
    }
  }

  async #replyOnceReady(signal) {
    const onText = (text) => {
      this.view.notify(null);
      this.view.showPartialReply(text);
    };
    for (;;) {
      try {
        const key = this.view.key.value.trim();
        return await fetchReply(this.#conversation.history(), key, signal, onText);
      } catch (error) {
        if (!error.retryAfter || signal.aborted) throw error;
        this.view.notify(error.kind);
        await sleep(error.retryAfter);
        if (signal.aborted) throw error;
      }
    }
  }

  #explain(kind) {
    if (kind === "tooLong") {
      this.#setDraft(`${this.#conversation.takeBackNext()} ${this.view.draft.value}`.trim());
      this.view.showTurns(this.#conversation.turns);
      this.view.notify(kind, { canRetry: this.#conversation.isUnanswered });
      return;
    }
    const isAboutTheKey = kind === "keyNeeded" || kind === "keyWrong";
    // A shop's visitors are never asked for the key.
    this.view.notify(isAboutTheKey && this.#embedded ? "unavailable" : kind, { canRetry: true });
    if (isAboutTheKey && !this.#embedded) this.view.showKeyField();
  }

  #reset() {
    this.#cancel();
    this.#conversation.clear();
    this.view.showTurns([]);
    this.view.focus();
  }

  #cancel() {
    this.#inFlight?.abort();
    this.#inFlight = null;
    this.view.setWaiting(false);
    this.view.notify(null);
  }

  #setDraft(text) {
    this.view.draft.value = text;
    stored.set("draft", text);
  }
}
