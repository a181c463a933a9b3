// Sends a form without leaving the page, so that focus, scroll position, open folds and other typed text stay.

import { forgetBasis, getBasis, markSent } from "./drafts.js";
import { hideNote, showNote } from "./elements.js";
import { markUnavailable, pause } from "./guard.js";
import { getRefreshHeaders, parsePage, withoutRefresh } from "./refresh.js";
import { updateLiveParts } from "./update.js";

/** The server may wait a minute for GitHub. */
const TIMEOUT_MS = 90_000;
const NO_ANSWER =
  "Coppice did not answer, so this may not have arrived. Press again: it will not be done twice.";
const SIGNED_OUT = "You are signed out. Reload the page to sign in, and press again. Your text is kept.";

/** Presses go one after another, so that their answers come in order. */
let lastPress = Promise.resolve();
/** The last press, if it got no answer. The server takes the same fields for the same press, and applies it once. */
let unanswered;

function readPress(form, button) {
  const box = form.querySelector("textarea[name]");
  const takesText = button?.hasAttribute("data-takes-text");
  const basis = getBasis(box);
  const fields = new URLSearchParams(new FormData(form, button));
  if (basis?.was) fields.set("was", basis.was);
  fields.delete("once");
  fields.delete("back");
  const shownAction = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const action = (takesText && basis?.actions[button.value]) || shownAction;
  return { form, box, text: box?.value, takesText, fields, action, key: `${action} ${fields}` };
}

function post({ key, fields, action }) {
  const once = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const back = location.pathname + location.search;
  if (unanswered?.key !== key)
    unanswered = { key, body: new URLSearchParams([...fields, ["once", once], ["back", back]]) };
  const { body } = unanswered;
  const headers = getRefreshHeaders();
  return fetch(action, { method: "POST", body, headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
}

function explainFailure({ status, redirected }, page) {
  if (status === 401) return SIGNED_OUT;
  if (redirected) return "Coppice got this, but cannot show what came of it. Reload the page.";
  return page.querySelector(".public [role=alert]")?.textContent ?? NO_ANSWER;
}

function showAnswer({ box, text, takesText }, page, { pathname, search }) {
  const isRefused = page.querySelector("#answers[data-refused]") !== null;
  if (box && isRefused) forgetBasis(box);
  else if (box && takesText) markSent(box, text);
  if (pathname !== location.pathname) return location.assign(pathname + search);
  history.replaceState(null, "", pathname + search + location.hash);
  updateLiveParts(page);
}

async function send(press) {
  const received = await post(press)
    .then(async (reply) => ({ reply, page: await parsePage(reply) }))
    .catch(() => undefined);
  if (!received) return showNote(press.form, NO_ANSWER);
  const { reply, page } = received;
  if (!reply.ok || !page.getElementById("main")) return showNote(press.form, explainFailure(reply, page));
  unanswered = undefined;
  showAnswer(press, page, new URL(reply.url));
}

async function submit(form, button) {
  const press = readPress(form, button);
  hideNote();
  form.setAttribute("aria-busy", "true");
  markUnavailable();
  lastPress = lastPress.then(() => withoutRefresh(() => send(press))).catch(reportError);
  await lastPress;
  form.removeAttribute("aria-busy");
  // Enter, pressed twice in a hurry, is one press.
  if (button && !press.box?.matches(":focus")) pause(button, { keysToo: true });
  markUnavailable();
}

export function sendFormsInPlace() {
  addEventListener("submit", (event) => {
    const { target: form, submitter: button } = event;
    if (!form.matches("#main [method=post]")) return;
    event.preventDefault();
    const question = button?.dataset.confirm;
    if (!form.ariaBusy && (!question || confirm(question))) void submit(form, button);
  });
}
