// The chat's elements.
import { cardList, withoutListed } from "./cards.js";
import { element } from "./dom.js";
import { WORDS } from "./words.js";

const hasTouchKeyboard = matchMedia("(pointer: coarse)");
const MARGIN_PX = 12;

const button = (text, properties) => element("button", { type: "button", ...properties }, text);
const field = (label, properties) =>
  element("input", { placeholder: label, ariaLabel: label, autocomplete: "off", ...properties });
const bubble = (role, text) => element("p", { className: role, dir: "auto" }, text);

export class View {
  draft = field(WORDS.message, { className: "draft", dir: "auto", enterKeyHint: "send" });
  key = field(WORDS.key, { className: "key", type: "password" });
  keyForm = element("form", { hidden: true }, this.key);
  retryButton = button(WORDS.retry, { hidden: true });
  resetButton = button(WORDS.reset);
  closeButton = button("×", { className: "close", ariaLabel: WORDS.close });
  #sendButton = button(WORDS.send, { className: "send", type: "submit" });
  form = element("form", {}, this.draft, this.#sendButton);
  #log = element("div", { className: "log", role: "log", ariaLabel: WORDS.conversation, tabIndex: 0 });
  #noticeText = element("p", { role: "status" });
  #notice = element("div", { className: "notice" }, this.#noticeText, this.retryButton);
  #partialReply = bubble("assistant partial");
  #isFollowing = true; // until the shopper scrolls
  #linkTarget;

  constructor(title, embedded) {
    // On the shop's site the conversation follows the shopper to the product's page.
    this.#linkTarget = embedded ? "_self" : "_blank";
    const heading = element(embedded ? "h2" : "h1", {}, title);
    this.root = element(
      embedded ? "dialog" : "main",
      { className: embedded ? "chat panel" : "chat", ariaLabel: title },
      element("header", {}, heading, this.resetButton, embedded && this.closeButton),
      this.#log,
      this.#notice,
      this.keyForm,
      this.form,
    );
    for (const type of ["wheel", "touchmove", "pointerdown", "keydown"]) {
      this.#log.addEventListener(type, () => (this.#isFollowing = false), { passive: true });
    }
    new ResizeObserver(() => this.#keepLatestInView()).observe(this.#log);
  }

  showTurns(turns) {
    this.#log.replaceChildren(element("p", { className: "hint" }, WORDS.hint));
    this.#log.append(...turns.flatMap((turn) => this.#elementsOf(turn)));
    this.#isFollowing = true;
    this.#keepLatestInView();
  }

  addTurn(turn, queued = 0) {
    this.#insert(this.#elementsOf(turn), queued);
    this.#isFollowing ||= turn.role === "user";
    this.#keepLatestInView();
  }

  setWaiting(isWaiting, queued = 0) {
    this.#sendButton.disabled = isWaiting;
    this.#log.ariaBusy = isWaiting;
    if (isWaiting) this.#insert([this.#partialReply], queued);
    else this.#partialReply.remove();
    this.showPartialReply("");
  }

  showPartialReply(text) {
    this.#partialReply.textContent = text;
    this.#keepLatestInView();
  }

  /** `kind` is one of WORDS.notices, or null for none. */
  notify(kind, { canRetry = false } = {}) {
    const text = WORDS.notices[kind] ?? "";
    // Setting the same text again would have a screen reader repeat it.
    if (this.#noticeText.textContent !== text) this.#noticeText.textContent = text;
    this.#notice.classList.toggle("shown", Boolean(text));
    this.retryButton.hidden = !canRetry;
  }

  showKeyField() {
    this.keyForm.hidden = false;
    this.key.select();
    this.key.focus();
  }

  hideKeyField() {
    if (this.key.matches(":focus")) this.focus();
    this.keyForm.hidden = true;
  }

  focus() {
    this.draft.focus();
  }

  /** A phone's keyboard would cover the reply. */
  hideKeyboard() {
    if (hasTouchKeyboard.matches) this.draft.blur();
    else this.draft.focus();
  }

  /** At the end, but above the last `queued` messages, which wait for their own replies. */
  #insert(elements, queued) {
    if (queued) [...this.#log.querySelectorAll(".user")].at(-queued).before(...elements);
    else this.#log.append(...elements);
  }

  #elementsOf({ role, content, cards = [], isCut }) {
    return [
      bubble(role, withoutListed(content, cards)),
      isCut && element("p", { className: "note" }, WORDS.cutShort),
      cards.length && cardList(cards, this.#linkTarget),
    ].filter(Boolean);
  }

  /** Scrolls to the end, but never so far that the latest message's first line is hidden. */
  #keepLatestInView() {
    const latest = [...this.#log.querySelectorAll(".user, .assistant")].at(-1);
    if (latest && this.#isFollowing) this.#log.scrollTop = latest.offsetTop - MARGIN_PX;
  }
}
