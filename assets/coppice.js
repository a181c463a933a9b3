// Every page works without this script. It keeps pages up to date, sends forms in place, and adds a few keys.

import { startRefreshing } from "./scripts/refresh.js";
import { sendFormsInPlace } from "./scripts/send.js";
import { keepDrafts } from "./scripts/drafts.js";
import { guardButtons } from "./scripts/guard.js";

/** Ctrl-Enter presses the first of these that the form has. Never one that leaves the text unsent, such as Allow. */
const SENDERS = [".primary[data-takes-text]", "button[value=agent]", "[data-takes-text]"];

keepDrafts();
guardButtons();
sendFormsInPlace();
startRefreshing();

addEventListener("keydown", (event) => {
  const { key, target, ctrlKey, metaKey } = event;
  const isTyping = target.matches("input, textarea");
  if (key === "Enter" && (ctrlKey || metaKey) && isTyping && target.name && !event.repeat)
    SENDERS.map((selector) => target.form?.querySelector(selector))
      .find(Boolean)
      ?.click();
  if (key === "/" && !isTyping && document.getElementById("search")) {
    event.preventDefault();
    document.getElementById("search").focus();
  }
});
