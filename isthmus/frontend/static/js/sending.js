// Posts files to REST, for something that it answers with an id.
import { leaveEndedSession, noteActivity } from "./session.js";

export const megabytes = (bytes) => `${(bytes / 2 ** 20).toLocaleString(undefined, { maximumFractionDigits: 1 })} MB`;

// Gives the request, whose `abort` leads to `onStop` without a message.
export function sendForm(url, body, { onProgress, onSent, onStored, onStop }) {
  // Only XMLHttpRequest reports an upload's progress.
  const request = new XMLHttpRequest();
  request.open("POST", url);
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => {
    noteActivity();
    onProgress(loaded / total);
  };
  request.upload.onload = onSent;
  request.onload = () => {
    if (request.status === 401) leaveEndedSession();
    else if (request.status < 300 && request.response?.id) onStored(request.response);
    else onStop(request.response?.detail ?? `The server did not take the upload (status ${request.status}). Try again.`);
  };
  request.onabort = () => onStop();
  request.onerror = () => onStop("The upload was cut off. Check the connection, and that the files can be opened. Then try again.");
  request.send(body);
  return request;
}
