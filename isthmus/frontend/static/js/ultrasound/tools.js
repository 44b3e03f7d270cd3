// What a drag on the picture does. Each gives `{ move, end, cancel }`, or nothing to leave the drag to panning.
import { areaOf, handlesOf, holds, shifted, stretched } from "./marks.js";

const REACH_PX = { touch: 22, mouse: 9 };
const LEAST_DRAG_PX = 4; // Anything shorter is a click, which must change nothing.

function nearest(stage, start, items) {
  const distance = ({ point }) => {
    const [x, y] = stage.onScreen(point);
    return Math.hypot(x - start.offsetX, y - start.offsetY);
  };
  const reach = REACH_PX[start.pointerType] ?? REACH_PX.mouse;
  return items.filter((each) => distance(each) <= reach).sort((a, b) => distance(a) - distance(b))[0];
}

// `move` gets how far the pointer has come, in the frame's pixels.
function dragging(stage, start, { move, end, cancel, click }) {
  const from = stage.pointAt(start);
  let begun = false;
  const redrawn = (act) => (...given) => (act?.(...given), stage.redraw());
  return {
    move: redrawn((event) => {
      begun ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) >= LEAST_DRAG_PX;
      if (begun) move(stage.pointAt(event).map((each, axis) => each - from[axis]));
    }),
    end: redrawn(() => (begun ? end : click)?.()),
    cancel: redrawn(() => begun && cancel?.()),
  };
}

function reshaping(viewer, start, boxAfter) {
  const { boxes, stage } = viewer;
  return dragging(stage, start, { move: (by) => boxes.reshape(boxAfter(by)), end: () => boxes.commit(), cancel: () => boxes.select(null) });
}

// Only a box that was selected by a click can be dragged, so that panning over one never moves it.
function move(viewer, start) {
  const { boxes, stage } = viewer;
  const [point, box] = [stage.pointAt(start), boxes.selected?.box];
  const handle = box && nearest(stage, start, handlesOf(box));
  if (handle) return reshaping(viewer, start, (by) => stretched(box, handle.sides, by, stage.size));
  if (box && holds(box, point)) return reshaping(viewer, start, (by) => shifted(box, by, stage.size));
  const under = viewer.editableFindings.filter((each) => holds(each.box, point));
  return dragging(stage, start, {
    move: ([right, down]) => stage.pan(right * stage.scale, down * stage.scale * stage.aspect),
    click: () => boxes.select(under.sort((a, b) => areaOf(a.box) - areaOf(b.box))[0]),
  });
}

function box(viewer, start) {
  const { boxes, stage } = viewer;
  const corner = stage.pointAt(start);
  return dragging(stage, start, {
    move: (by) => boxes.begin(viewer.frame, stretched([...corner, ...corner], [2, 3], by, stage.size)),
    end: () => (boxes.commit(), viewer.choose("move")),
    cancel: () => boxes.select(null),
  });
}

// Callipers and the ruler's line alike. A press on an end takes that end up again.
function line(viewer, start) {
  const { stage } = viewer;
  const ends = viewer.shownLines.flatMap((each) => each.ends.map((point, end) => ({ line: each, point, end })));
  const pressed = stage.inside(stage.pointAt(start));
  const held = nearest(stage, start, ends);
  const { line, point, end } = held ?? { line: { frame: viewer.frame, ends: [pressed, pressed] }, point: pressed, end: 1 };
  if (held) viewer.takeLine(line);
  return dragging(stage, start, {
    move(by) {
      line.ends[end] = stage.inside(point.map((each, axis) => each + by[axis]));
      viewer.takeLine(line);
    },
    cancel: () => (held ? (line.ends[end] = point) : viewer.dropLine()),
  });
}

function lighting(viewer, start) {
  const [brightness, contrast] = viewer.light;
  return { move: ({ clientX, clientY }) => (viewer.light = [brightness + (start.clientY - clientY) / 2, contrast + (clientX - start.clientX) / 2]) };
}

export function grab(viewer, start) {
  viewer.stage.redraw();
  if (start.button === 2) return lighting(viewer, start);
  if (start.button === 0) return { move, box, callipers: line, scale: line }[viewer.tool](viewer, start);
}
