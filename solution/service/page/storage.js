// What outlives a reload, for as long as the tab is open. A browser may forbid storage, or have it
// full; the chat then works without.
const PREFIX = "shoptalk.1.";

export const stored = {
  get(name) {
    try {
      return JSON.parse(sessionStorage.getItem(PREFIX + name));
    } catch {
      return null;
    }
  },
  set(name, value) {
    try {
      sessionStorage.setItem(PREFIX + name, JSON.stringify(value));
    } catch {}
  },
};
