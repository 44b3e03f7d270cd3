// Fetches the page again and swaps the `data-live` parts that changed: after a change, and while anything is `data-pending`.
import { morph } from "./morph.js";
import { leaveEndedSession } from "./session.js";
import { showLocalTimes } from "./times.js";

const FIRST_WAIT_MS = 200;
const LONGEST_WAIT_MS = 3000;

const partsOf = (page) => new Map([...page.querySelectorAll("[data-live]")].map((part) => [part.dataset.live, part]));
const shown = partsOf(document);
// As the server sent it: what the reader has done to a part since then is no reason to swap it.
const lastSent = new Map([...shown].map(([name, part]) => [name, part.innerHTML]));

let line = Promise.resolve();
let waiting = 0;
let polling = false;

// One request at a time, so that an older page never replaces a newer one.
export function inTurn(task) {
  waiting += 1;
  const done = line.then(() => {
    waiting -= 1;
    return task();
  });
  line = done.catch(console.warn);
  return done;
}

function swap(part, fresh) {
  const focused = part.contains(document.activeElement) && document.activeElement.getAttribute("href");
  if ("morph" in fresh.dataset) morph(part, fresh);
  else part.replaceChildren(...fresh.childNodes);
  showLocalTimes(part);
  if (focused) part.querySelector(`[href="${CSS.escape(focused)}"]`)?.focus();
}

// Whatever waits behind a refresh would outdate it, and ends with a refresh of its own.
export const refresh = () =>
  inTurn(async () => {
    if (waiting) return;
    const reply = await fetch(location.href);
    if (reply.status === 401) leaveEndedSession();
    const page = await reply.text();
    if (!reply.ok || waiting) return;
    for (const [name, fresh] of partsOf(new DOMParser().parseFromString(page, "text/html"))) {
      if (lastSent.get(name) === fresh.innerHTML) continue;
      lastSent.set(name, fresh.innerHTML);
      swap(shown.get(name), fresh);
    }
    document.dispatchEvent(new Event("refreshed"));
    poll();
  });

async function poll() {
  if (polling) return;
  polling = true;
  for (let wait = FIRST_WAIT_MS; document.querySelector("[data-pending]"); wait = Math.min(wait * 1.4, LONGEST_WAIT_MS)) {
    await new Promise((resolve) => setTimeout(resolve, wait));
    // A server that is restarting answers a later try.
    await refresh().catch(console.warn);
  }
  polling = false;
}

poll();
