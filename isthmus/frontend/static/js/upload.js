// Sends dropped or chosen files to REST as one case, and then opens it.
import { droppedFiles } from "./dropped.js";
import { megabytes, sendForm } from "./sending.js";

const area = document.getElementById("upload");
const picker = document.getElementById("files");
const choose = document.getElementById("choose");
const cancel = document.getElementById("cancel");
const progress = document.getElementById("sent");
const error = document.getElementById("upload-error");
const maxBytes = Number(area.dataset.maxBytes);
const maxFiles = Number(area.dataset.maxFiles);
let request = null;

function showSending(sending) {
  area.querySelector(".upload-offer").hidden = sending;
  area.querySelector(".upload-progress").hidden = !sending;
  (sending ? cancel : choose).focus();
}

function showProgress(text, share) {
  progress.labels[0].textContent = text;
  if (share === undefined) progress.removeAttribute("value");
  else progress.value = share;
}

function stop(message = "") {
  request = null;
  showSending(false);
  error.hidden = !message;
  error.querySelector("p").textContent = message;
}

function send(files) {
  if (request) return;
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (!files.length) return stop("That holds no file. Drop the files themselves, a folder or a zip.");
  if (files.length > maxFiles) return stop(`That is ${files.length} files, and a case takes up to ${maxFiles}.`);
  if (bytes > maxBytes) return stop(`That is ${megabytes(bytes)}, and a case takes up to ${megabytes(maxBytes)}.`);

  const body = new FormData();
  for (const file of files) body.append("files", file);
  const sending = `Uploading ${files.length} ${files.length === 1 ? "file" : "files"}, ${megabytes(bytes)}`;
  request = sendForm("/api/v1/cases", body, {
    onProgress: (share) => showProgress(sending, share),
    onSent() {
      cancel.disabled = true;
      showProgress("Storing the case");
    },
    onStored: ({ id }) => location.assign(`/cases/${id}`),
    onStop: stop,
  });
  error.hidden = true;
  cancel.disabled = false;
  showProgress(sending, 0);
  showSending(true);
}

choose.addEventListener("click", () => picker.click());
cancel.addEventListener("click", () => request?.abort());
picker.addEventListener("change", () => {
  if (picker.files.length) send([...picker.files]);
  picker.value = "";
});

// The whole window takes a drop, so that a near miss does not open the file in place of the page.
addEventListener("dragover", (event) => {
  event.preventDefault();
  area.classList.add("inviting");
});
addEventListener("dragleave", (event) => event.relatedTarget || area.classList.remove("inviting"));
addEventListener("drop", (event) => {
  event.preventDefault();
  area.classList.remove("inviting");
  droppedFiles(event.dataTransfer).then(send, () => stop("That folder could not be read. Choose its files instead."));
});
