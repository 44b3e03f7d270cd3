import "./ultrasound/viewer.js";

document.querySelector(".files [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
