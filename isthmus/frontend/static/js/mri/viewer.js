// The MRI exam on a case's page. It is a custom element, so it also starts when its result arrives after the page.
import { leaveEndedSession } from "../session.js";
import { Layer } from "./layers.js";
import { Stage } from "./stage.js";

const WHEEL_PER_SLICE = 50;
const LEAST_STEP_PIXELS = 0.5;

class MriExam extends HTMLElement {
  connectedCallback() {
    this.setup = JSON.parse(this.dataset.setup);
    const { view, shape, voxelMm, filesUrl, outlines } = this.setup;
    this.stage = new Stage(this.querySelector("canvas"), shape, voxelMm);
    this.layers = view.layers.map((each) => new Layer(each, filesUrl));
    this.mark = view.mark && new Layer(view.mark, filesUrl);
    this.drawings = [outlines]; // The measured outlines, and then one entry for each edit.
    this.#listenToControls();
    this.#listenToCanvas(this.stage.canvas);
    new ResizeObserver(() => this.#show()).observe(this.stage.canvas);
    addEventListener("beforeunload", (event) => this.drawings.length > 1 && !this.sent && event.preventDefault());
    this.#chooseLayer();
  }

  #control = (name) => this.querySelector(`[name="${name}"]`);

  get #slice() {
    return this.#control("slice").valueAsNumber;
  }

  get #layer() {
    return this.layers[this.#control("layer").selectedIndex];
  }

  #listenToControls() {
    const on = (name, type, act) => this.#control(name).addEventListener(type, act);
    for (const name of ["slice", "zoom", "show-mark"]) on(name, "input", () => this.#show());
    for (const name of ["level", "window"]) on(name, "input", () => this.#takeWindow());
    on("layer", "change", () => this.#chooseLayer());
    on("undo", "click", () => (this.drawings.pop(), this.#show()));
    on("clear", "click", () => this.#edit(this.drawings.at(-1).filter(({ slice }) => slice !== this.#slice)));
    on("measure", "click", () => this.#run());
    on("choose-mask", "click", () => this.#control("mask").click());
    on("mask", "change", async ({ target }) => {
      if (target.files.length) await this.#send("mask", target.files[0]);
      target.value = "";
    });
    for (const button of this.querySelectorAll('[name="use"]')) {
      button.addEventListener("click", () => this.#run({ [button.dataset.role]: Number(button.value) }));
    }
  }

  #listenToCanvas(canvas) {
    let drag = null;
    let wheeled = 0;
    const step = (slices) => {
      if (drag) return;
      this.#control("slice").valueAsNumber += slices;
      this.#show();
    };
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      wheeled += event.deltaY;
      if (Math.abs(wheeled) < WHEEL_PER_SLICE) return;
      step(-Math.sign(wheeled));
      wheeled = 0;
    }, { passive: false });
    canvas.addEventListener("keydown", (event) => {
      const slices = { ArrowUp: 1, ArrowDown: -1 }[event.key];
      if (slices) (event.preventDefault(), step(slices));
    });
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    canvas.addEventListener("pointerdown", (event) => {
      if (drag) return;
      canvas.setPointerCapture(event.pointerId);
      const tool = [this.querySelector('[name="tool"]:checked').value, "pan", "window"][event.button];
      drag = this.#startDrag(tool, event);
    });
    canvas.addEventListener("pointermove", (event) => {
      this.pointer = this.stage.pointAt(event);
      if (drag && event.isPrimary) drag(event);
      else this.#showValue();
    });
    canvas.addEventListener("pointerleave", () => ((this.pointer = null), this.#showValue()));
    canvas.addEventListener("lostpointercapture", () => {
      const line = this.line;
      drag = this.line = null;
      if (line?.points.length >= 3) this.#edit([...this.drawings.at(-1), line]);
      else this.#show();
    });
  }

  // Gives what each further move of the pointer does.
  #startDrag(tool, start) {
    const { stage } = this;
    const grabbed = stage.pointAt(start);
    const { level, window: width } = this.#layer;
    if (tool === "pan") {
      return (event) => {
        const now = stage.pointAt(event);
        stage.centre = stage.clamped(stage.centre.map((each, axis) => each + grabbed[axis] - now[axis]));
        this.#show();
      };
    }
    if (tool === "window") {
      return ({ clientX, clientY }) => {
        this.#control("window").value = width * 2 ** ((clientX - start.clientX) / 200);
        this.#control("level").value = level + (width * (clientY - start.clientY)) / 300;
        this.#takeWindow();
      };
    }
    this.#control("show-mark").checked = true;
    const points = [];
    this.line = { slice: this.#slice, points };
    const extend = (event) => {
      const [x, y] = stage.clamped(stage.pointAt(event)).map((each) => Number(each.toFixed(2)));
      const [lastX, lastY] = points.at(-1) ?? [Infinity, 0];
      if (Math.hypot(x - lastX, y - lastY) >= LEAST_STEP_PIXELS) points.push([x, y]);
      this.#show();
    };
    extend(start);
    return extend;
  }

  async #chooseLayer() {
    const layer = this.#layer;
    Object.assign(this.#control("level"), { min: layer.range.low, max: layer.range.high, value: layer.level });
    Object.assign(this.#control("window"), { min: layer.range.widest / 200, max: layer.range.widest, value: layer.window });
    this.ariaBusy = "true";
    this.#show();
    await Promise.all([layer.load(), this.mark?.load()]).catch(() => this.#fail("The picture could not be loaded. Reload the page."));
    this.ariaBusy = "false";
    this.#show();
  }

  #takeWindow() {
    for (const name of ["level", "window"]) this.#layer[name] = this.#control(name).valueAsNumber;
    this.#show();
  }

  #edit(outlines) {
    this.drawings.push(outlines);
    this.#show();
  }

  #show() {
    const [layer, slice, outlines] = [this.#layer, this.#slice, this.drawings.at(-1)];
    const edited = this.drawings.length > 1;
    const here = outlines.filter((each) => each.slice === slice);
    const visible = this.#control("show-mark").checked;
    this.stage.zoom = this.#control("zoom").valueAsNumber;
    this.stage.paint({
      layer,
      slice,
      mark: visible && !edited && this.mark,
      outlines: visible ? [...here, ...(this.line ? [this.line] : [])] : [],
    });
    const texts = {
      slice: `${slice + 1} of ${this.setup.shape[0]}`,
      zoom: `${this.stage.zoom.toFixed(1)}×`,
      level: layer.inWords(layer.level),
      window: layer.inWords(layer.window),
    };
    for (const [name, text] of Object.entries(texts)) this.querySelector(`[data-for="${name}"]`).textContent = text;
    this.classList.toggle("edited", edited);
    this.#control("measure").disabled = this.#control("undo").disabled = !edited || this.sent;
    this.#control("clear").disabled = !here.length;
    const status = this.querySelector("[data-drawing]");
    const words = edited ? describe(outlines) : "";
    if (status.textContent !== words) status.textContent = words;
    this.#showValue();
  }

  #showValue() {
    const layer = this.#layer;
    const value = this.pointer ? layer.valueAt(this.#slice, ...this.pointer.toReversed().map(Math.floor)) : NaN;
    this.querySelector(".readout").textContent = Number.isNaN(value) ? "" : `${layer.inWords(value)} ${layer.unit}`;
  }

  // Whatever starts a run takes the outlines along, so that none is lost.
  #run(options = {}) {
    const outlines = this.drawings.at(-1);
    const mark = outlines.length ? { series: this.setup.view.series, outlines } : null;
    return this.#send("runs", JSON.stringify(this.drawings.length > 1 ? { ...options, mark } : options));
  }

  async #send(route, body) {
    if (this.sent) return;
    this.sent = true;
    this.#show();
    const reply = await fetch(`${this.setup.inputUrl}/${route}?wait=5`, { method: "POST", body }).catch(() => null);
    if (reply?.ok) return location.reload();
    if (reply?.status === 401) return leaveEndedSession();
    this.sent = false;
    this.#show();
    const problem = await reply?.json().catch(() => null);
    this.#fail(problem?.detail ?? "The server could not be reached. Try again.");
  }

  #fail(message) {
    const notice = this.querySelector("[data-error]");
    notice.hidden = false;
    notice.querySelector("p").textContent = message;
    notice.scrollIntoView({ block: "nearest" });
  }
}

// A slice that was skipped counts for nothing, which is easy to miss.
function describe(outlines) {
  const slices = new Set(outlines.map(({ slice }) => slice + 1));
  if (!slices.size) return "No outline is left. Measure to remove the mark.";
  const [first, last] = [Math.min(...slices), Math.max(...slices)];
  const skipped = Array.from({ length: last - first }, (_, index) => first + index).filter((each) => !slices.has(each));
  const where = first === last ? `slice ${first}` : `slices ${first} to ${last}`;
  return `Not measured yet: outlines on ${where}${skipped.length ? `, but none on ${skipped.join(", ")}` : ""}.`;
}

customElements.define("mri-exam", MriExam);
