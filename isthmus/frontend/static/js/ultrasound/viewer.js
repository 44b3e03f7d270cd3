// The ultrasound viewer's controls. A new result changes its `data-setup`, and leaves the view as it is.
import { refuse, save } from "../exam/saving.js";
import { followPointers, ZOOM_BY_KEY } from "../gestures.js";
import { clamp } from "../viewport.js";
import { Boxes } from "./boxes.js";
import { followKeys } from "./keys.js";
import { measure } from "./marks.js";
import { Pictures } from "./pictures.js";
import { Stage } from "./stage.js";
import { grab } from "./tools.js";

const MOST_PIXELS_KEPT = 80e6;
const PLAY_STEP_MS = 50;
const MM_BY_UNIT = { mm: 1, cm: 10 };

const shownNodule = () => document.querySelector(".exam .nodule")?.id.split("-")[1];

class UltrasoundViewer extends HTMLElement {
  line = null; // The calliper, or the ruler's line, that is being worked on.
  #callipers = [];
  #playing = 0;
  #removed = new AbortController();

  connectedCallback() {
    this.boxes = new Boxes((change) => this.#correct("POST", "boxes", change));
    this.#takeSetup();
    const { frames, aspect, first } = this.setup;
    const [width, height] = [0, 1].map((axis) => Math.max(...frames.map(({ size }) => size[axis])));
    this.stage = new Stage(this.querySelector(".stage"), [width, height], aspect, () => this.#scene());
    this.pictures = new Pictures(Math.max(MOST_PIXELS_KEPT / (width * height), 4), () => this.stage.redraw());
    this.showFrame(first);
    this.#listen();
  }

  disconnectedCallback() {
    this.#removed.abort();
    clearInterval(this.#playing);
  }

  control = (name) => this.querySelector(`[name="${name}"]`);

  get tool() {
    return this.querySelector('[name="tool"]:checked').value;
  }

  get light() {
    return ["brightness", "contrast"].map((name) => this.control(name).valueAsNumber);
  }

  set light([brightness, contrast]) {
    [this.control("brightness").value, this.control("contrast").value] = [brightness, contrast];
    const [bright, steep] = this.light.map((each) => 2 ** (each / 60));
    this.stage.canvas.style.filter = `brightness(${bright}) contrast(${steep})`;
  }

  get editableFindings() {
    return this.setup.editable ? this.#findings : [];
  }

  get shownLines() {
    if (this.tool === "scale") return this.line ? [this.line] : [];
    return this.#callipers.filter(({ frame }) => frame === this.frame);
  }

  get #findings() {
    return this.control("outlines").checked ? this.boxes.findings.filter(({ frame }) => frame === this.frame) : [];
  }

  // A frame that was not judged takes the panes of the nearest one that was.
  get #layout() {
    return this.setup.frames.toSorted((a, b) => Math.abs(a.index - this.frame) - Math.abs(b.index - this.frame))[0];
  }

  choose(tool) {
    const radio = this.querySelector(`[name="tool"][value="${tool}"]`);
    if (radio.disabled) return;
    radio.checked = true;
    this.line = null;
    if (tool !== "move") this.boxes.select(null);
    if (tool === "box") this.control("outlines").checked = true;
    this.stage.redraw();
  }

  showFrame(index) {
    this.frame = clamp(index, 0, this.setup.count - 1);
    this.line = null;
    this.boxes.select(null);
    if (!this.#playing) this.pictures.forgetErrors();
    this.stage.redraw();
  }

  takeLine(line) {
    this.line = line;
    if (this.tool === "callipers" && !this.#callipers.includes(line)) this.#callipers.push(line);
  }

  dropLine() {
    this.#callipers = this.#callipers.filter((each) => each !== this.line);
    this.line = null;
  }

  removeMark() {
    if (this.line) this.dropLine();
    else this.boxes.remove();
  }

  #takeSetup() {
    this.setup = JSON.parse(this.dataset.setup);
    if (!this.setup.pending || !this.stage) this.boxes.take(this.setup.findings);
    for (const [tool, allowed] of [["box", this.setup.takesBoxes], ["scale", this.setup.takesScale]]) {
      this.querySelector(`[name="tool"][value="${tool}"]`).disabled = !allowed;
      if (!allowed && this.tool === tool) this.choose("move");
    }
    if (!this.setup.editable) this.boxes.select(null);
  }

  #listen() {
    const { stage } = this;
    followPointers(stage, (event) => (event.button || this.#play(false), grab(this, event)));
    stage.canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    const onPage = (type, listener) => document.addEventListener(type, listener, { signal: this.#removed.signal });
    onPage("keydown", (event) => {
      const meant = this.contains(event.target) || (event.target === document.body && this.matches(":hover"));
      if (meant) followKeys(this, event);
    });
    onPage("refreshed", () => (this.#takeSetup(), stage.redraw()));
    this.addEventListener("input", ({ target }) => {
      if (target.name === "tool") this.choose(target.value);
      if (["frame", "cine"].includes(target.name)) (this.#play(false), this.showFrame(Number(target.value)));
      if (target.name === "outlines") this.boxes.select(null);
      if (target.name === "heat") this.pictures.forgetErrors();
      this.light = this.light;
      stage.redraw();
    });
    this.addEventListener("click", ({ target }) => {
      const button = target.closest("button");
      if (button) this.#act(button);
      // A tool that was chosen by pointer is for the picture, so the keys go there.
      if (target.name === "tool" && target.matches(":hover")) stage.canvas.focus({ preventScroll: true });
      stage.redraw();
    });
    this.querySelector("form").addEventListener("submit", (event) => (event.preventDefault(), this.#setScale(event.target.elements)));
  }

  #act({ name, value }) {
    const { stage } = this;
    if (name === "zoom") stage.zoom(ZOOM_BY_KEY[value]);
    if (name === "reset") (stage.show(stage.bounds), (this.light = [0, 0]));
    if (name === "play") this.#play(!this.#playing);
    if (name === "remove") this.removeMark();
    if (name === "undo") this.#correct("DELETE", value);
    if (name === "diameter") save("PATCH", `nodules/${shownNodule()}`, { [value]: measure(this.line.ends, this.#layout).mm });
  }

  #play(on) {
    clearInterval(this.#playing);
    const next = () => (this.frame + 1) % this.setup.count;
    const advance = () => {
      const { image, error } = this.#picture(next());
      if (image || error) this.showFrame(next());
    };
    this.#playing = on ? setInterval(advance, PLAY_STEP_MS) : 0;
    if (this.control("play")) this.control("play").textContent = on ? "Pause" : "Play";
  }

  #setScale({ span, unit, pane }) {
    const mm = Number(span.value.replace(",", ".")) * MM_BY_UNIT[unit.value];
    if (!(mm > 0)) return refuse(`The length is a number, such as 2 or 2.5, and not “${span.value}”.`);
    const [start, end] = this.line.ends;
    const ruler = { frame: this.frame, pane: pane && pane.value !== "all" ? Number(pane.value) : null, start, end, mm };
    this.#correct("PUT", "scale", ruler).then((done) => done && (this.choose("callipers"), this.stage.canvas.focus()));
  }

  #correct(method, what, body) {
    // The next result may number its findings differently.
    const address = new URL(location);
    address.searchParams.delete("finding");
    history.replaceState(null, "", address);
    return save(method, `inputs/${this.setup.input}/${what}`, body);
  }

  #picture(frame) {
    return this.pictures.get(frame, `${this.setup.url}/frames/${frame}`);
  }

  #heat() {
    if (!this.control("heat")?.checked) return { words: "" };
    if (this.setup.pending || this.#playing) return { words: "The heat map waits for a still, judged frame." };
    if (!this.setup.findings.some(({ frame, unjudged }) => frame === this.frame && !unjudged)) {
      return { words: "This frame has no finding, so it has no heat map." };
    }
    const url = `${this.setup.url}/heat-maps/${this.frame}`;
    const { image, error } = this.pictures.get(url, url);
    return { image, busy: !image && !error, words: error ?? (image ? "" : "Drawing the heat map…") };
  }

  #scene() {
    const [{ image, error }, heat] = [this.#picture(this.frame), this.#heat()];
    const loading = !image && !error;
    // While scrubbing, the last frame stays up, but with no marks of another frame on it.
    this.lastImage = loading ? this.lastImage : image;
    this.stage.canvas.ariaBusy = loading || Boolean(heat.busy);
    this.#showFrameParts();
    this.#showPrompt(error ?? (loading ? "Loading the frame…" : heat.words || this.#frameNote()), heat.image);
    const words = ({ ends }) => {
      const { mm } = measure(ends, this.#layout);
      return this.tool === "scale" ? "" : mm === undefined ? "?" : `${mm.toFixed(1)} mm`;
    };
    return {
      image: this.lastImage,
      heat: heat.image,
      findings: image ? this.#findings : [],
      selected: this.boxes.selected,
      panes: this.tool === "scale" && this.#layout.panes.length > 1 ? this.#layout.panes : [],
      lines: image ? this.shownLines.map((each) => ({ ends: each.ends, words: words(each), current: each === this.line })) : [],
    };
  }

  #frameNote() {
    const { index, reason } = this.#layout;
    if (this.setup.refused) return "";
    if (index !== this.frame) return "The model has not looked at this frame.";
    return reason ? `Left out of the opinion. ${reason}` : "";
  }

  #showFrameParts() {
    const { frame } = this;
    const count = this.boxes.findings.filter((each) => each.frame === frame).length;
    this.stage.canvas.ariaLabel = `Ultrasound frame ${frame + 1} with ${count} outlined nodule${count === 1 ? "" : "s"}`;
    for (const part of document.querySelectorAll("[data-frame]")) part.hidden = Number(part.dataset.frame) !== frame;
    for (const radio of this.querySelectorAll('[name="frame"]')) radio.checked = Number(radio.value) === frame;
    const cine = this.control("cine");
    if (!cine) return;
    cine.value = frame;
    cine.ariaValueText = cine.nextElementSibling.textContent = `${frame + 1} of ${this.setup.count}`;
  }

  #showPrompt(note, heat) {
    const { tool, line, boxes } = this;
    const { mm, problem, byPhysician } = line && tool === "callipers" ? measure(line.ends, this.#layout) : {};
    const nodule = this.setup.editable && mm > 0 && shownNodule();
    const parts = {
      note,
      heat: Boolean(heat),
      box: tool === "box",
      selected: Boolean(boxes.selected),
      unsent: boxes.changed,
      callipers: tool === "callipers" && !line,
      measured: tool === "callipers" && Boolean(line),
      length: problem ?? `${mm?.toFixed(1)} mm${byPhysician ? " on the physician's scale" : ""}`,
      diameters: Boolean(nodule),
      nodule: `Use for nodule ${nodule} as`,
      scale: tool === "scale" && !line,
      ruler: tool === "scale" && Boolean(line),
    };
    for (const [name, shown] of Object.entries(parts)) {
      const part = this.querySelector(`[data-part="${name}"]`);
      part.hidden = !shown;
      if (typeof shown === "string" && part.textContent !== shown) part.textContent = shown;
    }
    this.stage.canvas.dataset.tool = tool;
  }
}

customElements.define("ultrasound-viewer", UltrasoundViewer);
