// Everything that the chat says by itself.
export const WORDS = {
  title: "Shopping assistant",
  hint: "Tell me what you are looking for. You can then ask about what I find, or for a cheaper one.",
  conversation: "Conversation",
  message: "Your message",
  key: "The service's key",
  send: "Send",
  retry: "Try again",
  reset: "New conversation",
  close: "Close",
  inStock: "In stock",
  outOfStock: "Out of stock",
  cutShort: "This reply was cut short.",

  // By a ServiceError's kind.
  notices: {
    loading: "The assistant is still loading. It will answer as soon as it is ready.",
    busy: "The assistant is busy. Your message will be sent again in a moment.",
    keyNeeded: "This assistant needs a key. Enter it below.",
    keyWrong: "That key is wrong. Check it and try again.",
    tooLong: "That message is too long. Please shorten it.",
    lost: "The assistant can't be reached. Your message is kept.",
    silent: "The assistant is not responding. Your message is kept.",
    unavailable: "The assistant is not available right now. Your message is kept.",
  },
};
