// The turns so far. They end with the shopper's unanswered messages, which are answered in order.
import { stored } from "./storage.js";

// A visitor's limits, as in chat_routes.py.
const MAX_MESSAGES = 40;
const MAX_CHARACTERS = 16_000;

export class Conversation {
  turns = stored.get("turns") ?? [];

  get isUnanswered() {
    return this.turns.at(-1)?.role === "user";
  }

  /** How many messages wait behind the one to be answered. */
  get queued() {
    return this.turns.length - this.#next - 1;
  }

  /** The place of the message to be answered. */
  get #next() {
    return this.turns.findLastIndex(({ role }) => role === "assistant") + 1;
  }

  addMessage(turn) {
    this.#keep([...this.turns, turn]);
  }

  addReply(turn) {
    this.#keep([...this.turns.slice(0, this.#next + 1), turn, ...this.turns.slice(this.#next + 1)]);
  }

  takeBackNext() {
    const { content } = this.turns[this.#next];
    this.#keep(this.turns.filter((_, at) => at !== this.#next));
    return content;
  }

  clear() {
    this.#keep([]);
  }

  /** The message to be answered, and as many before it as the service takes. */
  history() {
    const turns = this.turns.slice(0, this.#next + 1);
    const messages = turns.slice(-MAX_MESSAGES).map(({ role, content }) => ({ role, content }));
    const size = () => messages.reduce((sum, { content }) => sum + content.length, 0);
    while (messages.length > 1 && (size() > MAX_CHARACTERS || messages[0].role !== "user")) {
      messages.shift();
    }
    return messages;
  }

  #keep(turns) {
    this.turns = turns;
    stored.set("turns", turns);
  }
}
