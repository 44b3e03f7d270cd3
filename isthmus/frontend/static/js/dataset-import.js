// Sends a zip or a folder to REST as a data set, and then opens it.
import { megabytes, sendForm } from "./sending.js";

const form = document.getElementById("dataset-import");
const [name, zip, folder, error, progress] = ["name", "zip", "folder", "error", "progress"].map((part) =>
  document.getElementById(`dataset-${part}`),
);
const button = form.querySelector(".primary");
let request = null;
let suggested = "";

function stop(message = "") {
  progress.hidden = true;
  button.disabled = false;
  error.hidden = !message;
  error.querySelector("p").textContent = message;
}

for (const [picker, other] of [[zip, folder], [folder, zip]]) {
  picker.addEventListener("change", () => {
    const [first] = picker.files;
    if (!first) return;
    other.value = "";
    if (name.value !== suggested) return;
    suggested = (first.webkitRelativePath.split("/")[0] || first.name.replace(/\.\w+$/, "")).slice(0, name.maxLength);
    name.value = suggested;
  });
}

progress.querySelector("button").addEventListener("click", () => request.abort());

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const files = [...zip.files, ...folder.files];
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  const { maxFiles, maxBytes, taken } = form.dataset;
  if (!files.length) return stop("Choose a zip or a folder.");
  // A refusal that comes while the browser still sends would look like a lost connection.
  if (JSON.parse(taken).includes(name.value.trim().toLowerCase())) return stop("Another data set has that name.");
  if (files.length > maxFiles) return stop(`That is ${files.length} files, and a data set takes up to ${maxFiles}.`);
  if (bytes > maxBytes) return stop(`That is ${megabytes(bytes)}, and a data set takes up to ${megabytes(maxBytes)}.`);

  const body = new FormData();
  for (const file of files) body.append("files", file, file.webkitRelativePath || file.name);
  const bar = progress.querySelector("progress");
  stop();
  bar.value = 0;
  progress.hidden = false;
  button.disabled = true;
  request = sendForm(`/api/v1/admin/datasets?${new URLSearchParams(new FormData(form))}`, body, {
    onProgress: (share) => (bar.value = share),
    onSent: () => bar.removeAttribute("value"),
    onStored: ({ id }) => location.assign(`/admin/datasets/${id}`),
    onStop: stop,
  });
});
