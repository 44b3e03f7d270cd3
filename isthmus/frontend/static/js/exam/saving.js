// Sends changes to the exam in order, each with the revision that the physician has seen.
import { inTurn, refresh } from "../live.js";
import { leaveEndedSession } from "../session.js";

const exam = () => document.querySelector("[data-exam]");
const alertBox = document.getElementById("not-saved");
let revision = Number(exam()?.dataset.revision);
let unsaved = 0;
let failed = false;

document.addEventListener("refreshed", () => (revision = Number(exam()?.dataset.revision)));

export function refuse(reason) {
  failed = true;
  alertBox.querySelector("span").textContent = reason;
  alertBox.hidden = false;
}

async function send(method, path, body) {
  const reply = await fetch(`${exam().dataset.exam}/${path}?revision=${revision}`, {
    method,
    headers: { "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  });
  if (reply.status === 401) leaveEndedSession();
  const answer = await reply.json();
  if (!reply.ok) return refuse(answer.detail);
  // Not the reply's, which might already count someone else's change.
  revision += 1;
  return answer;
}

// Resolves to the reply, or to nothing if it was refused. `then` runs with the reply before the page is refreshed.
export function save(method, path, body, then) {
  if (!unsaved) [failed, alertBox.hidden] = [false, true];
  unsaved += 1;
  const sent = inTurn(async () => {
    const answer = await send(method, path, body).catch(() => refuse("The server did not answer. Make the change again."));
    if (answer) then?.(answer);
    unsaved -= 1;
    return answer;
  });
  refresh().catch(() => unsaved || document.dispatchEvent(new Event("refresh-failed")));
  return sent;
}

// Resolves once every change so far has been answered: to true if all were saved.
export const saved = () => inTurn(() => !failed).finally(refresh);

// A link that is followed right after a change waits for it.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[href]");
  if (!link || !unsaved || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (await saved()) location.assign(link.href);
});
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
alertBox.querySelector("button").addEventListener("click", () => (alertBox.hidden = true));
