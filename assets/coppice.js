// Every page works without this script. It keeps pages up to date, and adds a few keys.

const EVERY = 1500;
const NEAR_THE_END = 60;

const liveParts = () => [...document.querySelectorAll("[id][data-live]")];
/** A form's `once` differs each time that it is sent, and is no change. */
const essenceOf = (part) => part.outerHTML.replaceAll(/name="once" value="[^"]*"/g, "");
const sent = new Map(liveParts().map((part) => [part.id, essenceOf(part)]));

/** A refresh never takes away what someone types or selects. */
function isInUse(part) {
  const selection = getSelection();
  const fields = [...part.querySelectorAll("textarea")];
  return (
    (!selection.isCollapsed && part.contains(selection.anchorNode)) ||
    fields.some((field) => field === document.activeElement || field.value !== field.defaultValue)
  );
}

const nameOf = (element) =>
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
  const asksTheSame = part.querySelector("[name=saw]")?.value === fresh.querySelector("[name=saw]")?.value;
  const focused = asksTheSame && part.contains(document.activeElement) && nameOf(document.activeElement);
  const scrolled = [...part.querySelectorAll(".scroll")].map(({ scrollLeft }) => scrollLeft);
  sent.set(part.id, essenceOf(fresh));
  for (const { id } of part.querySelectorAll("details[id][open]"))
    fresh.querySelector(`#${id}`)?.setAttribute("open", "");
  part.replaceWith(fresh);
  fresh.querySelectorAll(".scroll").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
  if (!focused) return;
  const controls = [...fresh.querySelectorAll("a, button, summary, [tabindex]")];
  controls.find((control) => nameOf(control) === focused)?.focus({ preventScroll: true });
}

async function ask(address) {
  const headers = { "coppice-refresh": document.getElementById("run")?.dataset.run ?? "page" };
  const reply = await fetch(address, { headers, signal: AbortSignal.timeout(20_000) });
  if (!reply.ok) throw new Error(`The server answered ${reply.status}.`);
  return reply;
}

async function refresh() {
  if (liveParts().length === 0) return;
  const page = new DOMParser().parseFromString(await (await ask(location.href)).text(), "text/html");
  for (const part of liveParts()) {
    const fresh = page.getElementById(part.id);
    if (fresh && essenceOf(fresh) !== sent.get(part.id) && !isInUse(part)) replace(part, fresh);
  }
}

async function followTranscript() {
  const list = document.querySelector("[data-more]");
  if (!list) return;
  const reply = await ask(`${list.dataset.more}&after=${list.lastElementChild?.dataset.entry ?? ""}`);
  const entries = await reply.text();
  const follows = list.scrollHeight - list.scrollTop - list.clientHeight < NEAR_THE_END;
  list.insertAdjacentHTML("beforeend", entries);
  if (follows) list.scrollTop = list.scrollHeight;
  if (reply.headers.has("coppice-ended")) delete list.dataset.more;
}

async function keepUp() {
  if (!document.hidden) {
    const isCurrent = await refresh()
      .then(followTranscript)
      .then(
        () => true,
        () => false,
      );
    document.getElementById("stale")?.toggleAttribute("hidden", isCurrent);
  }
  setTimeout(() => void keepUp(), EVERY);
}

for (const list of document.querySelectorAll("[data-more]")) list.scrollTop = list.scrollHeight;
setTimeout(() => void keepUp(), EVERY);

// A page that the Back button brings again must not send a `once` that is spent.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

// A message outlasts a form that never arrived. Once one is answered, the server says what the box holds.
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
