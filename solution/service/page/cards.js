// Products as numbered cards. Their text and addresses come from a feed, so neither is trusted.
import { element } from "./dom.js";
import { WORDS } from "./words.js";

export function cardList(cards, linkTarget) {
  return element("ul", { className: "cards" }, ...cards.map((each) => card(each, linkTarget)));
}

/** The reply without its lines that say no more than a card does. */
export function withoutListed(reply, cards) {
  const lettersOf = (text) => text.replace(/[^\p{L}\p{N}]/gu, "");
  const listed = cards.map(({ number, name, price }) => lettersOf([number, name, price].join("")));
  return reply.split("\n").filter((line) => !listed.includes(lettersOf(line))).join("\n") || reply;
}

function card({ number, name, price, in_stock: inStock, link, image }, target) {
  const href = webAddress(link);
  const title = href
    ? element("a", { className: "name", dir: "auto", href, target, rel: "noopener" }, name)
    : element("span", { className: "name", dir: "auto" }, name);
  const stock = inStock ? WORDS.inStock : WORDS.outOfStock;
  return element(
    "li",
    { className: "card" },
    number && element("span", { className: "number" }, String(number)),
    picture(webAddress(image)),
    element(
      "div",
      { className: "facts" },
      title,
      price && element("span", { className: "price" }, price),
      inStock !== null && element("span", { className: inStock ? "in-stock" : "sold-out" }, stock),
    ),
  );
}

function picture(src) {
  if (!src) return null;
  const image = element("img", { alt: "", loading: "lazy", referrerPolicy: "no-referrer", src });
  image.addEventListener("error", () => image.remove());
  return image;
}

function webAddress(text) {
  try {
    const url = new URL(text);
    return ["http:", "https:"].includes(url.protocol) ? url.href : null;
  } catch {
    return null;
  }
}
