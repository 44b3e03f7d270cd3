// While anything on the page is `data-pending`, fetches the page again and swaps the `data-live` parts that changed.
import { leaveEndedSession } from "./session.js";
import { showLocalTimes } from "./times.js";

const FIRST_WAIT_MS = 200;
const LONGEST_WAIT_MS = 3000;

const partsOf = (page) => new Map([...page.querySelectorAll("[data-live]")].map((part) => [part.dataset.live, part]));
const shown = partsOf(document);
// As the server sent it: what the reader has done to a part since then is no reason to swap it.
const lastSent = new Map([...shown].map(([name, part]) => [name, part.innerHTML]));

function swap(part, fresh) {
  const focused = part.contains(document.activeElement) && document.activeElement.getAttribute("href");
  part.replaceChildren(...fresh.childNodes);
  showLocalTimes(part);
  if (focused) part.querySelector(`[href="${CSS.escape(focused)}"]`)?.focus();
}

async function refresh() {
  const reply = await fetch(location.href);
  if (reply.status === 401) leaveEndedSession();
  if (!reply.ok) return;
  for (const [name, fresh] of partsOf(new DOMParser().parseFromString(await reply.text(), "text/html"))) {
    if (lastSent.get(name) === fresh.innerHTML) continue;
    lastSent.set(name, fresh.innerHTML);
    swap(shown.get(name), fresh);
  }
}

for (let wait = FIRST_WAIT_MS; document.querySelector("[data-pending]"); wait = Math.min(wait * 1.4, LONGEST_WAIT_MS)) {
  await new Promise((resolve) => setTimeout(resolve, wait));
  // A server that is restarting answers a later try.
  await refresh().catch(console.warn);
}
