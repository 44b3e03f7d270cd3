// Tells the server when the person is at work, and takes the page off the screen once the session has ended.
const CHECK_EVERY_MS = 20_000;
let active = false;

export function noteActivity() {
  active = true;
}

export function leaveEndedSession() {
  location.replace(`/sign-in?${new URLSearchParams({ next: location.pathname, ended: 1 })}`);
}

for (const type of ["pointerdown", "keydown", "wheel"]) addEventListener(type, noteActivity, { passive: true });

setInterval(async () => {
  const method = active ? "POST" : "GET";
  active = false;
  const reply = await fetch("/account/session", { method }).catch(() => null);
  if (reply?.status === 401) leaveEndedSession();
}, CHECK_EVERY_MS);

// The back button must not bring a case back after signing out.
addEventListener("pageshow", (event) => event.persisted && location.reload());
