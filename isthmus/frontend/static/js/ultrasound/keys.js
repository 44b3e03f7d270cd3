// The viewer's shortcuts. results/ultrasound_help.html lists them.
import { DIRECTION_BY_KEY, followKey } from "../gestures.js";
import { shifted, stretched } from "./marks.js";

const NUDGE_PIXELS = 2;
const LIGHT_STEP = 10;

const press = (name) => (viewer) => viewer.control(name)?.click();
const tool = (name) => (viewer) => viewer.choose(name);
const step = (frames) => (viewer) => viewer.showFrame(viewer.frame + frames);
const light = (...by) => (viewer) => (viewer.light = viewer.light.map((each, which) => each + by[which] * LIGHT_STEP));

const ACTIONS = {
  v: tool("move"),
  b: tool("box"),
  c: tool("callipers"),
  s: tool("scale"),
  o: press("outlines"),
  h: press("heat"),
  "?": press("help"),
  " ": press("play"),
  r: press("reset"),
  ",": step(-1),
  ".": step(1),
  PageUp: step(-1),
  PageDown: step(1),
  1: light(-1, 0),
  2: light(1, 0),
  3: light(0, -1),
  4: light(0, 1),
  n: (viewer) => (viewer.choose("move"), viewer.boxes.selectNext(viewer.editableFindings)),
  Delete: (viewer) => viewer.removeMark(),
  Backspace: (viewer) => viewer.removeMark(),
  Escape: (viewer) => (viewer.boxes.select(null), viewer.choose("move")),
  Enter: enter,
};

// Without a pointer, a mark begins in the middle of the view and is then moved by the arrows.
function enter(viewer) {
  const { boxes, stage, tool } = viewer;
  const { clientWidth, clientHeight } = stage.canvas;
  const [from, to] = [-40, 40].map((off) => stage.inside(stage.pointAt({ offsetX: clientWidth / 2 + off, offsetY: clientHeight / 2 + off })));
  if (tool === "move") boxes.commit();
  else if (tool === "box") (viewer.choose("move"), boxes.begin(viewer.frame, [...from, ...to].map(Math.round)));
  else viewer.takeLine({ frame: viewer.frame, ends: [from, to] });
}

function nudge({ boxes, line, stage }, direction, farEndOnly) {
  if (boxes.selected) {
    const [{ box }, by] = [boxes.selected, direction.map((each) => each * NUDGE_PIXELS)];
    boxes.reshape(farEndOnly ? stretched(box, [2, 3], by, stage.size) : shifted(box, by, stage.size));
  } else {
    const moved = (point) => stage.inside(point.map((each, axis) => each + direction[axis]));
    line.ends = [farEndOnly ? line.ends[0] : moved(line.ends[0]), moved(line.ends[1])];
  }
}

export function followKeys(viewer, event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("select, [type=text], [popover]")) return;
  const onPicture = target === viewer.stage.canvas;
  // Other controls have their own use for these.
  if (!onPicture && (key in DIRECTION_BY_KEY || ["Enter", " ", "Escape", "PageUp", "PageDown"].includes(key))) return;
  const action = ACTIONS[key] ?? ACTIONS[key.toLowerCase()];
  if (action) action(viewer);
  else if (key in DIRECTION_BY_KEY && (viewer.boxes.selected || viewer.line)) nudge(viewer, DIRECTION_BY_KEY[key], event.shiftKey);
  else return followKey(viewer.stage, event);
  event.preventDefault();
  viewer.stage.redraw();
}
