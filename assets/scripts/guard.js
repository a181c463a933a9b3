// A press does what the person aimed at, also when the page changes under the pointer.

import { identify, showNote } from "./elements.js";

/** Longer than it takes to notice a change and hold back a finger. */
const PAUSE_MS = 1000;

/** The buttons that cannot be pressed for a moment, each with its `timer`. With `keysToo`, not by keyboard either. */
const paused = new Map();
/** Where the mouse came to rest, and on which `button`. Undefined after a click or a turn of the wheel. */
let aim;
let pointer;

const listButtons = () => [...document.querySelectorAll("#main button")];
const isOff = (button) => paused.get(button)?.keysToo || button.matches("[data-gone], [aria-busy] button");

/** Not `disabled`, which would take the focus away. */
export function markUnavailable() {
  for (const button of listButtons()) {
    if (isOff(button) || paused.has(button)) button.setAttribute("aria-disabled", "true");
    else button.removeAttribute("aria-disabled");
  }
}

function resume(button) {
  clearTimeout(paused.get(button)?.timer);
  if (paused.delete(button)) markUnavailable();
}

/** It shows after `markUnavailable`. */
export function pause(button, { keysToo = false } = {}) {
  clearTimeout(paused.get(button)?.timer);
  paused.set(button, { keysToo, timer: setTimeout(() => resume(button), PAUSE_MS) });
}

/**
 * Keeps the order of the row of buttons that the mouse rests on, by editing `fresh`, the next version of `part`. A
 * button that is gone stays there, switched off, and new ones go last. Returns whether that changed anything.
 */
export function keepAimedRow(part, fresh) {
  const row = aim && part.querySelector("form[id] .buttons:hover");
  const form = row?.closest("form");
  const index = form && [...form.querySelectorAll(".buttons")].indexOf(row);
  const freshForm = form && fresh.ownerDocument.getElementById(form.getAttribute("id"));
  const freshRow = freshForm?.querySelectorAll(".buttons")[index];
  if (!freshRow) return false;
  const before = freshRow.innerHTML;
  const kept = [...row.children].flatMap((old) => {
    const isTwin = ({ tagName, value, href }) =>
      tagName === old.tagName && value === old.value && href === old.href;
    const twin = [...freshRow.children].find(isTwin);
    if (twin || old.tagName !== "BUTTON") return twin ?? [];
    const gone = Object.assign(old.cloneNode(true), { title: "This no longer applies." });
    gone.dataset.gone = "";
    return gone;
  });
  freshRow.prepend(...kept);
  return freshRow.innerHTML !== before;
}

const measureVisible = () =>
  listButtons()
    .map((button) => ({ button, box: button.getBoundingClientRect() }))
    .filter(({ box }) => box.bottom > 0 && box.top < innerHeight)
    .map((entry) => ({ ...entry, identity: identify(entry.button) }));

const overlap = (one, other) =>
  one.left < other.right && other.left < one.right && one.top < other.bottom && other.top < one.bottom;

/**
 * Call it before an update of the page, and its result after. It scrolls so that what the mouse rests on stays under
 * it, and pauses each button that has taken the place of another, since a finger may be on its way there.
 */
export function holdButtons() {
  const anchor = aim && document.querySelector("#main :is(button, textarea):hover:not(#answers *)");
  const top = anchor?.getBoundingClientRect().top;
  const before = measureVisible();
  return () => {
    const shift = anchor?.isConnected ? anchor.getBoundingClientRect().top - top : 0;
    if (shift && Math.abs(shift) < innerHeight / 2) scrollBy(0, shift);
    for (const { button, box, identity } of measureVisible()) {
      const displaced = before.filter((old) => overlap(old.box, box));
      const wasThere = (old) =>
        old.identity === identity && Math.abs(old.box.left - box.left) + Math.abs(old.box.top - box.top) < 8;
      if (displaced.some((old) => old.identity !== identity) && !displaced.some(wasThere)) pause(button);
    }
    markUnavailable();
  };
}

function takeAim({ clientX, clientY, pointerType, target }) {
  if (pointerType !== "mouse" || pointer === `${clientX},${clientY}`) return;
  pointer = `${clientX},${clientY}`;
  const button = target.closest("button");
  aim = { button: button && identify(button) };
}

function checkClick(event) {
  const aimed = event.pointerType === "mouse" ? aim?.button : undefined;
  const button = event.target.closest("#main button");
  // `detail` counts the clicks, and is 0 for a key. The second of a double click meets whatever the first one has brought there.
  if (button && (isOff(button) || event.detail > (paused.has(button) ? 0 : 1))) return event.preventDefault();
  if (event.detail > 0) aim = undefined;
  if (!button?.form || !aimed || aimed === identify(button)) return;
  event.preventDefault();
  showNote(button.form, "Nothing was done: the page has changed under the pointer. Look, then press again.");
}

export function guardButtons() {
  addEventListener("pointermove", takeAim);
  addEventListener("wheel", () => (aim = undefined), { passive: true });
  addEventListener("click", checkClick, { capture: true });
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter" && event.target.matches("button")) event.preventDefault();
  });
  // Whoever types into a form has seen it, and means a new press.
  addEventListener("input", ({ target }) => target.form?.querySelectorAll("button").forEach(resume));
}
