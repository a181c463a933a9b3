// The keyboard keeps its place through an update of the page, and never finds itself on another control.

import { identify, listPlaces } from "./elements.js";

/** Where the keyboard was before it went to the answers. */
let lastInContent;

addEventListener("focusin", ({ target }) => {
  if (!target.closest("#answers")) lastInContent = target;
});

function focus(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/**
 * Call it before an update of the page, and its result after. If the control is gone, or now does something else, the
 * focus goes to what is around it. There Enter does nothing, and Tab goes on.
 */
export function holdFocus() {
  const old = document.activeElement;
  if (!old?.closest("#main")) return () => {};
  const identity = identify(old);
  const isAnswer = old.closest("#answers") !== null;
  const form = old.closest("form");
  const places = [form, isAnswer && lastInContent, ...listPlaces(old).map(({ near }) => near)];
  return () => {
    const current = document.activeElement;
    // Typed text has moved, and has taken the focus with it.
    if (current !== old && current.matches("textarea")) return;
    const isSame = old.isConnected && identify(old) === identity;
    const next = isSame ? old : places.find((place) => place?.isConnected);
    if (next && next !== current) focus(next);
  };
}
