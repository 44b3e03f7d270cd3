// Keeps the bars of background jobs moving, and loads the page again when one of them ends.
const WAIT_SECONDS = 1;

async function follow(part) {
  for (;;) {
    const reply = await fetch(`/api/v1/admin/jobs/${part.dataset.chore}?wait=${WAIT_SECONDS}`).catch(() => null);
    if (!reply?.ok) {
      if (reply?.status === 404) return;
      // A server that is restarting answers a later try.
      await new Promise((resolve) => setTimeout(resolve, 3000));
      continue;
    }
    const { state, stage, progress, cancelling } = await reply.json();
    if (state !== "queued" && state !== "running") return location.reload();
    if (state === "queued") continue;
    part.querySelector(".badge").lastChild.textContent = cancelling ? "Stopping" : "Running";
    part.querySelector("[data-stage]").textContent = stage ? stage[0].toUpperCase() + stage.slice(1) : "";
    if (stage) part.querySelector("progress").value = progress;
  }
}

document.querySelectorAll('[data-chore]:is([data-state="queued"], [data-state="running"])').forEach(follow);
