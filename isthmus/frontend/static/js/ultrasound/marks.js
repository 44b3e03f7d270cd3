// The geometry of boxes and callipers, in a frame's pixels. Boxes are [xmin, ymin, xmax, ymax].
import { clamp } from "../viewport.js";

export const cornersOf = ([left, top, right, bottom]) => [[left, top], [right, top], [right, bottom], [left, bottom]];
export const holds = ([left, top, right, bottom], [x, y]) => left <= x && x <= right && top <= y && y <= bottom;
export const areaOf = ([left, top, right, bottom]) => (right - left) * (bottom - top);
export const sameBox = (a, b) => String(a) === String(b);

// Each with the places in the box that it moves.
export function handlesOf(box) {
  const along = (low, high) => [[box[low], low], [(box[low] + box[high]) / 2], [box[high], high]];
  return along(0, 2)
    .flatMap(([x, ...across]) => along(1, 3).map(([y, ...down]) => ({ point: [x, y], sides: [...across, ...down] })))
    .filter(({ sides }) => sides.length);
}

export function shifted(box, by, size) {
  const step = by.map((each, axis) => clamp(Math.round(each), -box[axis], size[axis] - box[axis + 2]));
  return box.map((each, side) => each + step[side % 2]);
}

// A side that is pulled across its opposite turns the box over.
export function stretched(box, sides, by, size) {
  const [a, b, c, d] = box.map((each, side) => Math.round(clamp(each + sides.includes(side) * by[side % 2], 0, size[side % 2])));
  return [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];
}

// Two panes can differ in scale, and the screen around them has none.
export function measure([from, to], { panes, scales }) {
  const pane = panes.findIndex((each) => holds(each, from) && holds(each, to));
  if (pane < 0) return { problem: "Both ends must lie in the same scan." };
  if (!scales[pane]) return { problem: "The scale is unknown. Set it from the picture's ruler." };
  const [xMm, yMm] = scales[pane].mm_per_pixel;
  const mm = Math.hypot((to[0] - from[0]) * xMm, (to[1] - from[1]) * yMm);
  return { mm: Math.round(mm * 10) / 10, byPhysician: scales[pane].by_physician };
}
