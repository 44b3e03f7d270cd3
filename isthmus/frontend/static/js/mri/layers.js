// A volume on its own grid, sampled at the view's voxels. Indices are slice, row, column, and name a voxel's centre.
export class Layer {
  #stored = null;
  #loading = null;

  constructor(description, filesUrl) {
    Object.assign(this, description);
    this.url = filesUrl + description.file;
    // Sliders reach well past the starting window.
    this.range = { low: this.level - this.window, high: this.level + 2 * this.window, widest: 4 * this.window };
  }

  load() {
    return (this.#loading ??= this.#fetch().catch((error) => {
      this.#loading = null;
      throw error;
    }));
  }

  async #fetch() {
    const reply = await fetch(this.url);
    if (!reply.ok) throw new Error(`Status ${reply.status}`);
    const unpacked = new Response(reply.body.pipeThrough(new DecompressionStream("gzip")));
    this.#stored = new Uint16Array(await unpacked.arrayBuffer());
  }

  // The nearest voxel's value, or NaN where there is none.
  valueAt(slice, row, column) {
    let place = 0;
    for (let axis = 0; axis < 3; axis++) {
      const by = this.view_to_index[axis];
      const index = Math.round(by[0] * slice + by[1] * row + by[2] * column + by[3]);
      if (index < 0 || index >= this.shape[axis]) return NaN;
      place = place * this.shape[axis] + index;
    }
    const stored = this.#stored?.[place];
    return stored ? this.offset + this.scale * stored : NaN;
  }

  // One slice of the view as a canvas. `colour(pixels, at, value)` sets one pixel's four bytes.
  picture(slice, rows, columns, colour) {
    const image = new ImageData(columns, rows);
    for (let row = 0, at = 0; row < rows; row++) {
      for (let column = 0; column < columns; column++, at += 4) colour(image.data, at, this.valueAt(slice, row, column));
    }
    const canvas = new OffscreenCanvas(columns, rows);
    canvas.getContext("2d").putImageData(image, 0, 0);
    return canvas;
  }

  grey(slice, rows, columns) {
    return this.picture(slice, rows, columns, (pixels, at, value) => {
      pixels[at] = pixels[at + 1] = pixels[at + 2] = 255 * ((value - this.level) / this.window + 0.5);
      pixels[at + 3] = 255;
    });
  }

  inWords(value) {
    return value.toFixed(this.unit || this.range.widest < 40 ? 2 : 0);
  }
}
