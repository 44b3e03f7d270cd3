// Copies the report as text, and keeps typed words from being lost or left out of a copy.
const form = document.getElementById("report");
const copy = document.getElementById("copy");
const isEdited = () => [...form.querySelectorAll("textarea")].some((each) => each.value !== each.defaultValue);
let sending = false;

function showState() {
  for (const each of document.querySelectorAll(".copies, .downloads")) each.hidden = isEdited();
  document.getElementById("save").hidden = !isEdited() && !document.getElementById("addendum")?.value;
}

form.addEventListener("input", showState);
form.addEventListener("submit", (event) => {
  // The second half of a double click would be refused as someone else's change.
  if (sending) event.preventDefault();
  sending = true;
});
addEventListener("pageshow", () => (sending = false));
addEventListener("beforeunload", (event) => isEdited() && !sending && event.preventDefault());
showState();

copy?.addEventListener("click", async () => {
  const source = document.getElementById("plain-text");
  if (navigator.clipboard) await navigator.clipboard.writeText(source.value);
  else {
    // Plain HTTP has only the older way.
    source.hidden = false;
    source.select();
    if (!document.execCommand("copy")) return;
    source.hidden = true;
    copy.focus();
  }
  copy.textContent = "Copied";
});
