// Sends a zipped bundle to REST, and then opens the new version.
import { leaveEndedSession } from "./session.js";

const form = document.getElementById("bundle-upload");
const error = document.getElementById("bundle-error");
const button = form.querySelector("button");

async function send() {
  const reply = await fetch(form.action, { method: "POST", body: new FormData(form) });
  if (reply.status === 401) return leaveEndedSession();
  const { version, detail } = await reply.json();
  if (!reply.ok) return detail;
  location.assign(`/admin/models/${version}`);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  error.hidden = button.disabled = true;
  const problem = await send().catch(() => "The upload was cut off. Check the connection, then try again.");
  error.querySelector("p").textContent = problem ?? "";
  error.hidden = !problem;
  button.disabled = false;
});
