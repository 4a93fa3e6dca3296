// A button in the corner of a shop's site, which opens the chat. A shadow root keeps their styles apart.
import { Chat } from "./chat.js";
import { element } from "./dom.js";
import { stored } from "./storage.js";
import { WORDS } from "./words.js";

const TAG = "shoptalk-chat";
const fillsTheScreen = matchMedia("(max-width: 520px), (max-height: 480px)"); // as in chat.css

export async function mount(title = WORDS.title) {
  if (document.readyState === "loading") {
    await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  }
  if (document.querySelector(TAG)) return;

  const chat = new Chat({ title, embedded: true });
  const { root: panel, closeButton } = chat.view;
  const launcher = element("button", { className: "launcher", type: "button" }, title);
  const styles = element("link", { rel: "stylesheet", href: new URL("chat.css", import.meta.url) });
  const host = element(TAG);
  launcher.hidden = true;
  host.attachShadow({ mode: "open" }).append(styles, launcher, panel);

  function setOpen(isOpen) {
    stored.set("open", isOpen);
    launcher.hidden = isOpen;
    panel.close();
    if (!isOpen) return;
    if (fillsTheScreen.matches) {
      panel.showModal(); // which puts the page behind it out of the keyboard's reach
      closeButton.focus();
    } else {
      panel.open = true; // show() would take the focus from a page that has just loaded
    }
    chat.start();
  }

  function close() {
    setOpen(false);
    launcher.focus();
  }

  launcher.addEventListener("click", () => {
    setOpen(true);
    chat.view.focus();
  });
  closeButton.addEventListener("click", close);
  panel.addEventListener("cancel", close); // a phone's back gesture
  fillsTheScreen.addEventListener("change", () => {
    if (!panel.open) return;
    const focused = host.shadowRoot.activeElement;
    setOpen(true);
    focused?.focus();
  });
  panel.addEventListener("keydown", (event) => {
    event.stopPropagation(); // or typing would set off the site's shortcuts
    if (event.key === "Escape" && !event.isComposing) close();
  });
  panel.addEventListener("click", (event) => {
    // Or the chat would cover the product's page.
    if (event.target.closest("a") && fillsTheScreen.matches) setOpen(false);
  });
  styles.addEventListener("load", () => setOpen(stored.get("open") ?? false));
  document.body.append(host);
}
