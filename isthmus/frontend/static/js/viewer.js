// Shows the chosen frame of a loop. It listens on the document, since a result can arrive after the page.
document.addEventListener("change", ({ target }) => {
  if (target.name !== "frame") return;
  for (const part of document.querySelectorAll("[data-frame]")) part.hidden = part.dataset.frame !== target.value;
});

document.querySelector(".files [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
