// Asks the server for the page again and again, and for the new entries of a transcript.

import { listLiveParts, updateLiveParts } from "./update.js";

const REFRESH_MS = 1500;
const TIMEOUT_MS = 20_000;
const FOLLOW_WITHIN_PX = 60;

/** Counts the starts and ends of presses. It is odd while one is under way. */
let pressEvents = 0;
/** The address of the transcript that was last followed. */
let followed;

/** They tell the server what the page has already, so that it can leave that out. */
export function getRefreshHeaders() {
  const versions = [...document.querySelectorAll("[data-version]")].map(({ dataset }) => dataset.version);
  const showing = document.querySelector("[data-showing]")?.dataset.showing ?? "page";
  return { "coppice-refresh": showing, "coppice-versions": versions.join(" ") };
}

export const parsePage = async (reply) => new DOMParser().parseFromString(await reply.text(), "text/html");

/** A refresh that overlaps a press is dropped, since it may show the state from before. */
export async function withoutRefresh(press) {
  pressEvents++;
  try {
    await press();
  } finally {
    pressEvents++;
  }
}

async function request(address) {
  const reply = await fetch(address, {
    headers: getRefreshHeaders(),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (!reply.ok) throw new Error(`The server answered ${reply.status}.`);
  return reply;
}

async function refresh() {
  if (listLiveParts().length === 0) return;
  const before = pressEvents;
  const page = await parsePage(await request(location.href));
  if (pressEvents === before && before % 2 === 0) updateLiveParts(page);
}

/** A transcript that is still being written opens at its end. */
function findOpenTranscript() {
  const list = document.querySelector("[data-more]");
  if (list && list.dataset.more !== followed) list.scrollTop = list.scrollHeight;
  followed = list?.dataset.more;
  return list;
}

async function followTranscript() {
  const list = findOpenTranscript();
  if (!list) return;
  const getAddress = () => `${list.dataset.more}&after=${list.lastElementChild?.dataset.entry ?? ""}`;
  const address = getAddress();
  const reply = await request(address);
  const entries = await reply.text();
  // The answer to a press has changed the list meanwhile.
  if (getAddress() !== address) return;
  const follows = list.scrollHeight - list.scrollTop - list.clientHeight < FOLLOW_WITHIN_PX;
  list.insertAdjacentHTML("beforeend", entries);
  if (follows) list.scrollTop = list.scrollHeight;
  if (reply.headers.has("coppice-ended")) delete list.dataset.more;
}

async function poll() {
  if (!document.hidden) {
    const isCurrent = await refresh()
      .then(followTranscript)
      .then(
        () => true,
        () => false,
      );
    document.getElementById("stale")?.toggleAttribute("hidden", isCurrent);
  }
  setTimeout(() => void poll(), REFRESH_MS);
}

export function startRefreshing() {
  findOpenTranscript();
  // The first response for a long list holds only its top.
  setTimeout(() => void poll(), document.querySelector("[data-incomplete]") ? 0 : REFRESH_MS);
}
