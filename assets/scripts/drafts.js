// Typed text stays until it is sent or discarded: through updates and reloads, and when its box goes away.

import { createElement, listPlaces } from "./elements.js";

const KEY = `drafts ${location.pathname}`;

/** By the id of the box: `text`, the `label` of its form, and the `basis` that the page showed when typing began. */
const drafts = new Map();

const listBoxes = () => [...document.querySelectorAll("#main textarea[id]")];
const getCard = (id) => document.getElementById(`unsent-${id}`);
/** `data-unsent` marks text that the server has put back after a refusal. */
const getSavedText = (box) => ("unsent" in box.dataset ? "" : box.defaultValue);
const isSaved = (box) => box.value.trim() === getSavedText(box).trim();

export const hasDraft = (box) => drafts.has(box.id);

/** A browser may refuse storage. Drafts then last only as long as the page. */
function withStorage(use) {
  try {
    use(sessionStorage);
  } catch (error) {
    console.warn("Typed text will not outlast this page.", error);
  }
}

function store() {
  for (const box of listBoxes()) box.toggleAttribute("data-draft", hasDraft(box));
  withStorage((storage) =>
    drafts.size > 0 ? storage.setItem(KEY, JSON.stringify([...drafts])) : storage.removeItem(KEY),
  );
}

function readBasis({ form }) {
  const buttons = [...form.querySelectorAll("[data-takes-text][formaction]")];
  return {
    was: form.elements.was?.value,
    actions: Object.fromEntries(buttons.map(({ value, formAction }) => [value, formAction])),
  };
}

/** Text is sent with the question or message that it was typed for. The server refuses it if that has changed. */
export const getBasis = (box) => drafts.get(box?.id)?.basis;

function record(box) {
  const basis = getBasis(box) ?? readBasis(box);
  if (isSaved(box)) drafts.delete(box.id);
  else drafts.set(box.id, { text: box.value, label: box.form.ariaLabel, basis });
}

/** After a refusal the person has been told what changed, so their next press is for what the page shows then. */
export function forgetBasis(box) {
  delete drafts.get(box.id)?.basis;
  store();
}

/** Takes out of a box the text that the server has used, but not what was typed since. */
export function markSent(box, sent) {
  const draft = drafts.get(box.id);
  if (!draft) return;
  const saved = getSavedText(box);
  if (draft.text === sent) {
    drafts.delete(box.id);
    (document.getElementById(box.id) ?? box).value = saved;
  } else if (!saved && draft.text.startsWith(sent)) {
    draft.text = draft.text.slice(sent.length).trimStart();
  }
  forgetBasis(box);
}

function createCard(id, draft, isInList) {
  const box = createElement("textarea", { value: draft.text, rows: 3, ariaLabel: "Text that was not sent" });
  const discard = createElement("button", { type: "button" }, "Discard");
  const why = "This page no longer has the box that you typed in. Copy what you need.";
  const card = createElement(
    isInList ? "li" : "div",
    { id: `unsent-${id}`, className: "unsent" },
    createElement("p", { role: "status" }, createElement("strong", {}, "Not sent. "), why),
    box,
    createElement("div", { className: "line" }, discard, createElement("small", {}, draft.label ?? "")),
  );
  card.dataset.local = "";
  box.addEventListener("input", () => {
    draft.text = box.value;
    store();
  });
  discard.addEventListener("click", () => {
    drafts.delete(id);
    store();
    const around = card.parentElement.closest("[id]");
    card.remove();
    around.tabIndex = -1;
    around.focus({ preventScroll: true });
  });
  return card;
}

/** Returns the element that now holds the draft. */
function show(id, draft, places = []) {
  const box = document.getElementById(id);
  if (box) {
    getCard(id)?.remove();
    if (box.value !== draft.text) box.value = draft.text;
    if (isSaved(box)) drafts.delete(id);
    return box;
  }
  if (!getCard(id)) {
    const top = { near: document.getElementById("main"), position: "afterbegin" };
    const { near, position } = places.find((place) => place.near.isConnected) ?? top;
    const parent = position === "beforeend" ? near : near.parentElement;
    near.insertAdjacentElement(position, createCard(id, draft, parent.matches("ul, ol")));
  }
  return getCard(id).querySelector("textarea");
}

/** Call it before an update of the page, and its result after. */
export function holdDrafts() {
  const held = [...drafts].map(([id, draft]) => {
    const box = document.getElementById(id) ?? getCard(id)?.querySelector("textarea");
    const caret = box === document.activeElement && [box.selectionStart, box.selectionEnd];
    return { id, draft, caret, places: box && listPlaces(box) };
  });
  return () => {
    for (const { id, draft, caret, places } of held) {
      const box = show(id, draft, places);
      if (!caret || box === document.activeElement) continue;
      box.focus({ preventScroll: true });
      box.setSelectionRange(...caret);
    }
    store();
  };
}

export function keepDrafts() {
  if (!document.getElementById("main")) return;
  for (const box of listBoxes()) record(box);
  withStorage((storage) => {
    for (const [id, draft] of JSON.parse(storage.getItem(KEY) ?? "[]")) drafts.set(id, draft);
  });
  holdDrafts()();
  addEventListener("input", ({ target }) => {
    if (!target.matches("textarea[id]")) return;
    record(target);
    store();
  });
  document
    .getElementById("sign-out")
    ?.addEventListener("submit", () => withStorage((storage) => storage.clear()));
}
