// Draws a slide at any zoom: its overview, the tiles that sharpen it, the heat map and a marked box.
// Boxes are [xmin, ymin, xmax, ymax] in the slide's pixels.
const TILE_PX = 512;
const MOST_TILES_IN_VIEW = 64;
const MOST_TILES_KEPT = 256;
const MOST_LOADING = 4;
const MOST_ENLARGEMENT = 4;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class SlideCanvas {
  heatOpacity = 0;
  marked = null;
  #tiles = new Map();
  #loading = 0;
  #frame = 0;
  #view = { x: 0, y: 0, scale: 0 }; // The slide's point in the middle, and CSS pixels for each of its own.

  constructor(canvas, slide, onDraw) {
    Object.assign(this, { canvas, slide, onDraw });
    this.overview = this.#picture(slide.overview);
    this.heat = slide.heat && this.#picture(slide.heat);
  }

  get scale() {
    return this.#view.scale;
  }

  // What is on the screen, within the slide.
  get visible() {
    const { x, y, scale } = this.#view;
    const [width, height] = [this.canvas.clientWidth / scale, this.canvas.clientHeight / scale];
    const [left, top, right, bottom] = this.slide.bounds;
    const box = [Math.max(x - width / 2, left), Math.max(y - height / 2, top)];
    return [...box, Math.min(x + width / 2, right), Math.min(y + height / 2, bottom)].map(Math.round);
  }

  show([left, top, right, bottom], margin = 1) {
    this.#move((left + right) / 2, (top + bottom) / 2, this.#fitting([left, top, right, bottom]) / margin);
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
      if (this.scale && this.canvas.isConnected) this.#draw();
    });
  }

  #fitting([left, top, right, bottom]) {
    return Math.min(this.canvas.clientWidth / (right - left), this.canvas.clientHeight / (bottom - top));
  }

  #allowed(scale) {
    return Math.max(Math.min(scale, MOST_ENLARGEMENT), this.#fitting(this.slide.bounds));
  }

  #move(x, y, wanted) {
    const [left, top, right, bottom] = this.slide.bounds;
    const scale = this.#allowed(wanted);
    const within = (middle, low, high, side) => {
      const reach = Math.min(side / scale, high - low) / 2;
      return clamp(middle, low + reach, high - reach);
    };
    const { clientWidth, clientHeight } = this.canvas;
    this.#view = { x: within(x, left, right, clientWidth), y: within(y, top, bottom, clientHeight), scale };
    this.redraw();
  }

  #picture(url) {
    const image = Object.assign(new Image(), { src: url });
    this.#loading += 1;
    image.onload = image.onerror = () => {
      this.#loading -= 1;
      this.redraw();
    };
    return image;
  }

  // On whole device pixels, so that no seam shows between tiles.
  #onCanvas([left, top, right, bottom]) {
    const { x, y, scale } = this.#view;
    const across = (at) => Math.round((at - x) * scale * devicePixelRatio + this.canvas.width / 2);
    const down = (at) => Math.round((at - y) * scale * devicePixelRatio + this.canvas.height / 2);
    return [across(left), down(top), across(right) - across(left), down(bottom) - down(top)];
  }

  #draw() {
    const { canvas, slide } = this;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    const pen = canvas.getContext("2d");
    const paint = (image, box) => image?.complete && image.naturalWidth && pen.drawImage(image, ...this.#onCanvas(box));
    pen.imageSmoothingQuality = "high";
    paint(this.overview, slide.bounds);
    for (const { url, box } of this.#tilesInView()) paint(this.#tile(url), box);
    pen.imageSmoothingEnabled = false;
    pen.globalAlpha = this.heatOpacity;
    paint(this.heat, slide.heatBox);
    pen.globalAlpha = 1;
    for (const box of [slide.region, this.marked].filter(Boolean)) {
      for (const [colour, width] of [["#000", 4], ["#5fe0f0", 2]]) {
        Object.assign(pen, { strokeStyle: colour, lineWidth: width * devicePixelRatio });
        pen.strokeRect(...this.#onCanvas(box));
      }
    }
    canvas.ariaBusy = this.#loading > 0;
    this.onDraw();
  }

  #tilesInView() {
    const [left, top, right, bottom] = this.slide.bounds;
    const wanted = 1 / (this.scale * devicePixelRatio);
    const overviewStep = (right - left) / this.overview.naturalWidth;
    if (!this.slide.steps.length || !(wanted < overviewStep)) return [];
    const step = this.slide.steps.findLast((each) => each <= wanted * 1.2) ?? 1;
    const side = step * TILE_PX;
    const [fromX, fromY, toX, toY] = this.visible.map((at, axis) => (at - (axis % 2 ? top : left)) / side);
    // A slide that lacks a fitting level is shown from its overview until the view is small enough.
    if ((toX - fromX + 1) * (toY - fromY + 1) > MOST_TILES_IN_VIEW) return [];
    const tiles = [];
    for (let row = Math.floor(fromY); row < toY; row++) {
      for (let column = Math.floor(fromX); column < toX; column++) {
        const [x, y] = [left + column * side, top + row * side];
        const box = [x, y, Math.min(x + side, right), Math.min(y + side, bottom)];
        tiles.push({ url: `${this.slide.tiles}/${step}/${column}/${row}`, box });
      }
    }
    return tiles;
  }

  // A few load at a time, so that a quick zoom leaves no queue of tiles that nobody sees.
  #tile(url) {
    const image = this.#tiles.get(url) ?? (this.#loading < MOST_LOADING ? this.#picture(url) : null);
    if (!image) return null;
    this.#tiles.delete(url);
    this.#tiles.set(url, image);
    if (this.#tiles.size > MOST_TILES_KEPT) this.#tiles.delete(this.#tiles.keys().next().value);
    return image;
  }
}
