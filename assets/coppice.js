// Every page works without this script. It keeps pages up to date, and adds a few keys.

const REFRESH_MS = 1500;
const FOLLOW_WITHIN_PX = 60;

const liveParts = () => [...document.querySelectorAll("[id][data-live]")];
/** A form's `once` is new each time the server sends it, which does not count as a change. */
const getStableHtml = (part) => part.outerHTML.replaceAll(/name="once" value="[^"]*"/g, "");
const lastHtml = new Map(liveParts().map((part) => [part.id, getStableHtml(part)]));

/** A refresh never takes away what someone types or selects. */
function isInUse(part) {
  const selection = getSelection();
  const fields = [...part.querySelectorAll("textarea")];
  return (
    (!selection.isCollapsed && part.contains(selection.anchorNode)) ||
    fields.some((field) => field === document.activeElement || field.value !== field.defaultValue)
  );
}

const identify = (element) =>
  [
    element.tagName,
    element.getAttribute("href"),
    element.getAttribute("value"),
    element.ariaLabel,
    element.closest("form")?.ariaLabel,
    element.closest("[id]").id,
  ].join();

function replace(part, fresh) {
  // A key that is about to be pressed must not approve something that has only just appeared.
  const isSameRequest =
    part.querySelector("[name=approvalToken]")?.value === fresh.querySelector("[name=approvalToken]")?.value;
  const focused = isSameRequest && part.contains(document.activeElement) && identify(document.activeElement);
  const scrolled = [...part.querySelectorAll(".scroll")].map(({ scrollLeft }) => scrollLeft);
  lastHtml.set(part.id, getStableHtml(fresh));
  for (const { id } of part.querySelectorAll("details[id][open]"))
    fresh.querySelector(`#${id}`)?.setAttribute("open", "");
  part.replaceWith(fresh);
  fresh.querySelectorAll(".scroll").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
  if (!focused) return;
  const controls = [...fresh.querySelectorAll("a, button, summary, [tabindex]")];
  controls.find((control) => identify(control) === focused)?.focus({ preventScroll: true });
}

async function request(address) {
  const headers = { "coppice-refresh": document.getElementById("run")?.dataset.run ?? "page" };
  const reply = await fetch(address, { headers, signal: AbortSignal.timeout(20_000) });
  if (!reply.ok) throw new Error(`The server answered ${reply.status}.`);
  return reply;
}

async function refresh() {
  if (liveParts().length === 0) return;
  const page = new DOMParser().parseFromString(await (await request(location.href)).text(), "text/html");
  for (const part of liveParts()) {
    const fresh = page.getElementById(part.id);
    if (fresh && getStableHtml(fresh) !== lastHtml.get(part.id) && !isInUse(part)) replace(part, fresh);
  }
}

async function followTranscript() {
  const list = document.querySelector("[data-more]");
  if (!list) return;
  const reply = await request(`${list.dataset.more}&after=${list.lastElementChild?.dataset.entry ?? ""}`);
  const entries = await reply.text();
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

for (const list of document.querySelectorAll("[data-more]")) list.scrollTop = list.scrollHeight;
setTimeout(() => void poll(), REFRESH_MS);

// A page that the Back button restores must not send a `once` that is already used.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

// Keeps a typed message if its form never reaches the server. Once the server answers, it decides what the box holds.
const box = document.querySelector(".controls textarea");
const draft = `draft ${location.pathname}`;
if (document.querySelector("[data-answer]")) sessionStorage.removeItem(draft);
else if (box) box.value ||= sessionStorage.getItem(draft) ?? "";
box?.addEventListener("input", () => sessionStorage.setItem(draft, box.value));

addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

addEventListener("keydown", (event) => {
  const { key, target, ctrlKey, metaKey } = event;
  const isTyping = target.matches("input, textarea");
  if (key === "Enter" && (ctrlKey || metaKey) && isTyping)
    target.form?.querySelector(".primary, [value=edit]")?.click();
  if (key === "/" && !isTyping && document.getElementById("search")) {
    event.preventDefault();
    document.getElementById("search").focus();
  }
});
