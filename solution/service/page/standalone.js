// The service's own page, which is the only place that asks for the key.
import { Chat } from "./chat.js";

const chat = new Chat({ title: document.title, embedded: false });
document.body.append(chat.view.root);
chat.start();
chat.view.focus();
