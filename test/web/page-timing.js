// Runs in each page before the page's own script, and gives the tests control over its timing.

/** The pages' timers run this many times faster, since tests spend much of their time waiting for a refresh. */
const SPEED = 3;
const realFetch = window.fetch.bind(window);
const realSetTimeout = window.setTimeout.bind(window);
let hold;

window.setTimeout = (work, milliseconds = 0) => realSetTimeout(work, milliseconds / SPEED);

/** Keeps the replies to refreshes from the page until the next click has been handled. */
window.holdRefreshes = () => {
  hold ??= new Promise((resolve) =>
    window.addEventListener("click", () => realSetTimeout(resolve), { capture: true, once: true }),
  ).then(() => (hold = undefined));
};

window.fetch = async (address, options) => {
  const reply = await realFetch(address, options);
  if (options.method === "POST") return reply;
  // Read first, so that no hold can begin between this one and the page's update.
  const text = await reply.text();
  await hold;
  return Object.assign(reply, { text: async () => text });
};
