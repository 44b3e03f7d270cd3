// Draws a slide at any zoom: its overview, the tiles that sharpen it, the heat map and a marked box.
// Boxes are [xmin, ymin, xmax, ymax] in the slide's pixels.
import { Viewport } from "./viewport.js";

const TILE_PX = 512;
const MOST_TILES_IN_VIEW = 64;
const MOST_TILES_KEPT = 256;
const MOST_LOADING = 4;
const MOST_ENLARGEMENT = 4;

export class SlideCanvas extends Viewport {
  heatOpacity = 0;
  marked = null;
  #tiles = new Map();
  #loading = 0;

  constructor(canvas, slide, onDraw) {
    super(canvas, slide.bounds, MOST_ENLARGEMENT);
    Object.assign(this, { slide, onDraw });
    this.overview = this.#picture(slide.overview);
    this.heat = slide.heat && this.#picture(slide.heat);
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
    const { a: scale, e: x, f: y } = this.transform;
    const across = (at) => Math.round((at * scale + x) * devicePixelRatio);
    const down = (at) => Math.round((at * scale + y) * devicePixelRatio);
    return [across(left), down(top), across(right) - across(left), down(bottom) - down(top)];
  }

  draw() {
    const { canvas, slide } = this;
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
