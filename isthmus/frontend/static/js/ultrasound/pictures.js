// Fetches pictures and keeps the latest in memory, since the browser may not cache a patient's.
import { leaveEndedSession } from "../session.js";

const MOST_LOADING = 2; // So that a quick scrub leaves no queue of frames that nobody sees.

export class Pictures {
  #kept = new Map();
  #loading = 0;

  constructor(mostKept, onLoad) {
    Object.assign(this, { mostKept, onLoad });
  }

  // Gives `{ image }`, `{ error }` or, while it is still to come, `{}`.
  get(key, url) {
    const entry = this.#kept.get(key) ?? (this.#loading < MOST_LOADING && this.#load(url));
    if (!entry) return {};
    this.#kept.delete(key);
    this.#kept.set(key, entry);
    if (this.#kept.size > this.mostKept) this.#kept.delete(this.#kept.keys().next().value);
    return entry;
  }

  forgetErrors() {
    for (const [key, { error }] of this.#kept) if (error) this.#kept.delete(key);
  }

  #load(url) {
    const entry = {};
    this.#loading += 1;
    fetch(url)
      .then(async (reply) => {
        if (reply.status === 401) leaveEndedSession();
        if (reply.ok) entry.image = await createImageBitmap(await reply.blob());
        else entry.error = (await reply.json()).detail;
      })
      .catch(() => (entry.error = "The picture could not be loaded."))
      .finally(() => {
        this.#loading -= 1;
        this.onLoad();
      });
    return entry;
  }
}
