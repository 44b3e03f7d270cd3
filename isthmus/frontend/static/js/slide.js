// The controls of a slide's viewer. It is a custom element, since a result can arrive after the page.
import { followKey, followPointers, ZOOM_BY_KEY } from "./gestures.js";
import { leaveEndedSession } from "./session.js";
import { SlideCanvas } from "./slide-canvas.js";

const HEAT_OPACITY = 0.55;
const LONGEST_SCALE_BAR_PX = 140;

class SlideViewer extends HTMLElement {
  connectedCallback() {
    this.slide = JSON.parse(this.dataset.slide);
    const canvas = this.querySelector("canvas");
    this.view = new SlideCanvas(canvas, this.slide, () => this.#showScale());
    this.#showHeat();
    new ResizeObserver(() => {
      if (this.view.scale) this.view.zoom(1);
      else this.view.show(this.slide.region ?? this.slide.bounds, this.slide.region ? 1.3 : 1);
    }).observe(canvas);
    followPointers(this.view);
    canvas.addEventListener("keydown", (event) => followKey(this.view, event));
    this.addEventListener("change", () => this.#showHeat());
    this.addEventListener("click", ({ target }) => this.#act(target.closest("button")?.dataset ?? {}));
    this.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#runAgain({ microns_per_pixel: event.target.elements.microns.valueAsNumber });
    });
  }

  #act({ zoom, tile, judge }) {
    if (zoom === "fit") this.view.show(this.slide.bounds);
    else if (zoom) this.view.zoom(ZOOM_BY_KEY[zoom]);
    if (judge) this.#runAgain({ region: judge === "view" ? this.view.visible : null });
    if (tile) {
      this.view.marked = JSON.parse(tile);
      this.view.show(this.view.marked, 1.6);
      // Whoever goes to a tile wants to see its cells.
      this.querySelector("[name=heat]").checked = false;
      this.#showHeat();
      this.view.canvas.scrollIntoView({ block: "nearest" });
    }
  }

  #showHeat() {
    this.view.heatOpacity = this.querySelector("[name=heat]")?.checked ? HEAT_OPACITY : 0;
    this.view.redraw();
  }

  #showScale() {
    const bar = this.querySelector(".scale-bar");
    if (!bar) return;
    const most = (LONGEST_SCALE_BAR_PX * this.slide.microns) / this.view.scale;
    const power = 10 ** Math.floor(Math.log10(most));
    const microns = power * [5, 2, 1].find((each) => each * power <= most);
    bar.style.width = `${(LONGEST_SCALE_BAR_PX * microns) / most}px`;
    bar.textContent = microns < 1000 ? `${microns} µm` : `${microns / 1000} mm`;
  }

  async #runAgain(options) {
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(options) };
    const reply = await fetch(this.slide.runs, request).catch(() => null);
    if (reply?.status === 401) return leaveEndedSession();
    if (reply?.ok) return location.reload();
    const problem = await reply?.json().catch(() => null);
    const error = this.querySelector(".slide-error");
    error.querySelector("p").textContent = problem?.detail ?? "The server could not be reached. Try again.";
    error.hidden = false;
  }
}

customElements.define("slide-viewer", SlideViewer);
