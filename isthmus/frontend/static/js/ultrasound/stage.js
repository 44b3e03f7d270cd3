// Paints a frame in its true proportions, and the marks on it. Points are [x, y] in the frame's pixels.
import { clamp, Viewport } from "../viewport.js";
import { cornersOf, handlesOf } from "./marks.js";

const MOST_ENLARGEMENT = 12;

function shape(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

const withHalo = (name, kind, attributes) => ["halo", kind].map((each) => shape(name, { class: each, ...attributes }));

export class Stage extends Viewport {
  // `scene` gives what there is to draw.
  constructor(element, size, aspect, scene) {
    super(element.querySelector("canvas"), [0, 0, size[0], size[1] * aspect], MOST_ENLARGEMENT);
    Object.assign(this, { size, aspect, scene, heat: element.querySelector(".heat"), overlay: element.querySelector("svg") });
    let fitted = 0;
    new ResizeObserver(() => {
      if (fitted) this.zoom(this.fitting(this.bounds) / fitted);
      else this.show(this.bounds);
      fitted = this.fitting(this.bounds);
    }).observe(this.canvas);
  }

  get #toScreen() {
    return this.transform.scale(1, this.aspect);
  }

  onScreen([x, y]) {
    const point = this.#toScreen.transformPoint({ x, y });
    return [point.x, point.y];
  }

  pointAt({ offsetX, offsetY }) {
    const { x, y } = this.#toScreen.inverse().transformPoint({ x: offsetX, y: offsetY });
    return [x, y];
  }

  inside(point) {
    return point.map((each, axis) => clamp(each, 0, this.size[axis]));
  }

  draw() {
    const { image, heat, findings, selected, lines, panes } = this.scene();
    // The heat map has a canvas of its own, so that brightness and contrast leave its colours alone.
    Object.assign(this.heat, { width: this.canvas.width, height: this.canvas.height });
    for (const [canvas, picture] of [[this.canvas, image], [this.heat, heat]]) {
      const pen = canvas.getContext("2d");
      pen.setTransform(new DOMMatrix().scale(devicePixelRatio).multiply(this.#toScreen));
      pen.imageSmoothingQuality = "high";
      if (picture) pen.drawImage(picture, 0, 0);
    }
    this.overlay.replaceChildren(
      ...findings.map((each) => this.#finding(each)),
      ...panes.map((box, pane) => this.#finding({ box, outline: cornersOf(box), letter: `Scan ${pane + 1}`, aside: true })),
      ...(selected ? [this.#selection(selected.box)] : []),
      ...lines.map((each) => this.#line(each)),
    );
  }

  #points(points) {
    return { points: points.map((each) => this.onScreen(each)).join(" ") };
  }

  #finding({ box, outline, drawn, aside, letter, unjudged }) {
    const [x, y] = this.onScreen(box);
    const words = [letter, drawn && "Physician's", unjudged && "no opinion"].filter(Boolean).join(" · ");
    return shape(
      "g",
      { class: `overlay${drawn ? " drawn" : ""}${aside ? " aside" : ""}` },
      ...withHalo("polygon", "outline", this.#points(drawn ? cornersOf(box) : outline)),
      shape("text", { x, y: y < 20 ? y + 16 : y - 7 }, words),
    );
  }

  #selection(box) {
    const handles = handlesOf(box).map(({ point }) => this.onScreen(point));
    return shape(
      "g",
      { class: "selection" },
      ...withHalo("polygon", "frame", this.#points(cornersOf(box))),
      ...handles.map(([x, y]) => shape("rect", { x: x - 4, y: y - 4, width: 8, height: 8 })),
    );
  }

  #line({ ends, words, current }) {
    const [from, to] = ends.map((each) => this.onScreen(each));
    const crosses = [from, to].map(([x, y]) => `M${x - 6} ${y}h12M${x} ${y - 6}v12`).join("");
    return shape(
      "g",
      { class: `calliper${current ? " current" : ""}` },
      ...withHalo("path", "span", { d: `M${from}L${to}` }),
      ...withHalo("path", "ends", { d: crosses }),
      shape("text", { x: to[0] + 9, y: to[1] - 8 }, words),
    );
  }
}
