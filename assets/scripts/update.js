// Changes the page in place to match a newer version of it.

import { hasDraft, holdDrafts } from "./drafts.js";
import { holdFocus } from "./focus.js";
import { holdButtons, keepAimedRow } from "./guard.js";
import { Idiomorph } from "./idiomorph.js";

export const listLiveParts = () => [...document.querySelectorAll("[id][data-live]")];

/** The script fills in these fields itself, so a new value does not count as a change. */
const getStableHtml = (part) => part.outerHTML.replaceAll(/name="(?:once|back)" value="[^"]*"/g, "");
const lastHtml = new Map(listLiveParts().map((part) => [part.id, getStableHtml(part)]));

/** Whether the attribute is the reader's or this script's to set, and not the server's. */
function isLocal(name, element) {
  if (name === "value") return hasDraft(element) || element.matches("input:not([type=hidden])");
  if (name === "tabindex") return element === document.activeElement;
  return ["open", "style", "aria-busy"].includes(name);
}

const OPTIONS = {
  restoreFocus: false,
  callbacks: {
    beforeNodeMorphed: (_old, fresh) => !fresh.hasAttribute?.("data-unchanged"),
    beforeNodeRemoved: (old) => !old.hasAttribute?.("data-local"),
    beforeAttributeUpdated: (name, element) => !isLocal(name, element),
  },
};

function morph(pairs) {
  if (pairs.length === 0) return;
  // A fold that moves to another part is made anew there.
  const folds = [...document.querySelectorAll("details[id]")].map(({ id, open }) => ({ id, open }));
  const restorers = [holdDrafts(), holdFocus(), holdButtons()];
  for (const [part, fresh] of pairs) if (part.isConnected) Idiomorph.morph(part, fresh, OPTIONS);
  for (const { id, open } of folds) document.getElementById(id)?.toggleAttribute("open", open);
  for (const restore of restorers) restore();
}

/** A part that `page` leaves out stays as it is. */
export function updateLiveParts(page) {
  document.title = page.title;
  const changed = listLiveParts()
    .map((part) => [part, page.getElementById(part.id)])
    .filter(([, fresh]) => fresh && !fresh.hasAttribute("data-unchanged"))
    .filter(([part, fresh]) => getStableHtml(fresh) !== lastHtml.get(part.id));
  for (const [part, fresh] of changed) {
    // Without its version, the part is fetched again until the pointer leaves.
    if (keepAimedRow(part, fresh)) fresh.removeAttribute("data-version");
    lastHtml.set(part.id, getStableHtml(fresh));
  }
  morph(changed);
}
