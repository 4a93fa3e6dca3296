// The turns so far. They end with the shopper's until a whole reply has come.
import { stored } from "./storage.js";

// A visitor's limits, as in chat_routes.py.
const MAX_MESSAGES = 40;
const MAX_CHARACTERS = 16_000;

export class Conversation {
  turns = stored.get("turns") ?? [];

  get isUnanswered() {
    return this.turns.at(-1)?.role === "user";
  }

  add(turn) {
    this.#keep([...this.turns, turn]);
  }

  takeBackLast() {
    const { content } = this.turns.at(-1);
    this.#keep(this.turns.slice(0, -1));
    return content;
  }

  clear() {
    this.#keep([]);
  }

  /** The last message, and as many before it as the service takes. */
  history() {
    const messages = this.turns.slice(-MAX_MESSAGES).map(({ role, content }) => ({ role, content }));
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
