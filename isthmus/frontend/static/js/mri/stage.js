// Paints a slice to scale, and turns pointer positions into its pixels. The slice's top left corner is 0, 0.
const MARK_COLOUR = [95, 224, 240];

export class Stage {
  zoom = 1;

  constructor(canvas, [, rows, columns], [xMm, yMm]) {
    Object.assign(this, { canvas, rows, columns, xMm, yMm });
    this.centre = [columns / 2, rows / 2];
  }

  // From the slice's pixels to the canvas's CSS pixels.
  get #transform() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const perMm = this.zoom * Math.min(width / (this.columns * this.xMm), height / (this.rows * this.yMm));
    return new DOMMatrix()
      .translate(width / 2, height / 2)
      .scale(perMm * this.xMm, perMm * this.yMm)
      .translate(-this.centre[0], -this.centre[1]);
  }

  pointAt({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const { x, y } = this.#transform.inverse().transformPoint({ x: clientX - left, y: clientY - top });
    return [x, y];
  }

  clamped([x, y]) {
    return [Math.min(Math.max(x, 0), this.columns), Math.min(Math.max(y, 0), this.rows)];
  }

  paint({ layer, mark, slice, outlines }) {
    const { canvas, rows, columns } = this;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const context = canvas.getContext("2d");
    const transform = new DOMMatrix().scale(devicePixelRatio).multiply(this.#transform);
    context.setTransform(transform);
    context.drawImage(layer.grey(slice, rows, columns), 0, 0);
    if (mark) {
      const tint = (pixels, at, value) => value > 0 && pixels.set([...MARK_COLOUR, 70], at);
      context.imageSmoothingEnabled = false;
      context.drawImage(mark.picture(slice, rows, columns, tint), 0, 0);
    }
    context.resetTransform();
    context.strokeStyle = `rgb(${MARK_COLOUR})`;
    context.lineWidth = 1.75 * devicePixelRatio;
    context.lineJoin = "round";
    for (const { points } of outlines) {
      const line = new Path2D();
      line.addPath(new Path2D(`M${points.join("L")}Z`), transform);
      context.stroke(line);
    }
  }
}
