// What every page does: local times, asking before an action, and copying a secret.
import { showLocalTimes } from "./times.js";

showLocalTimes(document);

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const source = document.getElementById(button.dataset.copy);
    source.select();
    // Plain HTTP has no clipboard access; there the text is left selected.
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(source.value);
    button.textContent = "Copied";
  });
}
