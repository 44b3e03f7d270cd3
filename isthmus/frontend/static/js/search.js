// Searches as the person types. The words go in a request's body, so they reach neither the history nor a log.
import { leaveEndedSession } from "./session.js";
import { showLocalTimes } from "./times.js";

const PAUSE_MS = 200;
const LEAST_LETTERS = 2; // Enter searches for fewer.

const form = document.getElementById("search");
const found = document.getElementById("found");
let timer;
let running;

function show(searching) {
  found.hidden = !searching;
  for (const part of document.querySelectorAll("[data-unless-found]")) part.hidden = searching;
}

function cancel() {
  clearTimeout(timer);
  running?.abort();
}

async function search(submitter) {
  cancel();
  if (!form.text.value.trim()) return show(false);
  const { signal } = (running = new AbortController());
  try {
    const body = new URLSearchParams(new FormData(form, submitter));
    const reply = await fetch(form.action, { method: "POST", body, signal });
    if (reply.status === 401) return leaveEndedSession();
    if (!reply.headers.get("Content-Type")?.startsWith("text/html")) throw new Error(reply.statusText);
    found.innerHTML = await reply.text();
    showLocalTimes(found);
  } catch {
    if (signal.aborted) return;
    found.textContent = "The search failed. Check the connection, then press Enter.";
  }
  show(true);
}

form.addEventListener("input", () => {
  cancel();
  if (form.text.value.trim().length < LEAST_LETTERS) show(false);
  else timer = setTimeout(search, PAUSE_MS);
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  search(event.submitter);
});

// Enter would otherwise press the first button of the form, which turns the page.
form.text.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  search();
});
