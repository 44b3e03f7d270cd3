// Which part of a picture a canvas shows. Boxes are [xmin, ymin, xmax, ymax] in the picture's units.
// A subclass has `draw()`.
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Viewport {
  #frame = 0;
  #view = { x: 0, y: 0, scale: 0 }; // The picture's point in the middle, and CSS pixels for each of its units.

  constructor(canvas, bounds, mostEnlargement) {
    Object.assign(this, { canvas, bounds, mostEnlargement });
  }

  get scale() {
    return this.#view.scale;
  }

  // What is on the screen, within the picture.
  get visible() {
    const { x, y, scale } = this.#view;
    const [width, height] = [this.canvas.clientWidth / scale, this.canvas.clientHeight / scale];
    const [left, top, right, bottom] = this.bounds;
    const box = [Math.max(x - width / 2, left), Math.max(y - height / 2, top)];
    return [...box, Math.min(x + width / 2, right), Math.min(y + height / 2, bottom)].map(Math.round);
  }

  // From the picture's units to the canvas's CSS pixels.
  get transform() {
    const { x, y, scale } = this.#view;
    return new DOMMatrix().translate(this.canvas.clientWidth / 2, this.canvas.clientHeight / 2).scale(scale).translate(-x, -y);
  }

  show([left, top, right, bottom], margin = 1) {
    this.#move((left + right) / 2, (top + bottom) / 2, this.fitting([left, top, right, bottom]) / margin);
  }

  pan(right, down) {
    const { x, y, scale } = this.#view;
    this.#move(x - right / scale, y - down / scale, scale);
  }

  // The point that lies so far from the middle, in CSS pixels, stays in its place.
  zoom(factor, right = 0, down = 0) {
    const { x, y, scale } = this.#view;
    const next = this.#allowed(scale * factor);
    this.#move(x + right / scale - right / next, y + down / scale - down / next, next);
  }

  redraw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      if (!this.scale || !this.canvas.isConnected) return;
      this.canvas.width = Math.round(this.canvas.clientWidth * devicePixelRatio);
      this.canvas.height = Math.round(this.canvas.clientHeight * devicePixelRatio);
      this.draw();
    });
  }

  fitting([left, top, right, bottom]) {
    return Math.min(this.canvas.clientWidth / (right - left), this.canvas.clientHeight / (bottom - top));
  }

  #allowed(scale) {
    return Math.max(Math.min(scale, this.mostEnlargement), this.fitting(this.bounds));
  }

  #move(x, y, wanted) {
    const [left, top, right, bottom] = this.bounds;
    const scale = this.#allowed(wanted);
    const within = (middle, low, high, side) => {
      const reach = Math.min(side / scale, high - low) / 2;
      return clamp(middle, low + reach, high - reach);
    };
    const { clientWidth, clientHeight } = this.canvas;
    this.#view = { x: within(x, left, right, clientWidth), y: within(y, top, bottom, clientHeight), scale };
    this.redraw();
  }
}
