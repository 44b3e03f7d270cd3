// Pans and zooms a Viewport by wheel, mouse, fingers and keys.
export const DIRECTION_BY_KEY = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
export const ZOOM_BY_KEY = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };
const PAN_STEP_PX = 80;

// `grab` may take a drag for a tool of its own, by giving `{ move, end, cancel }`. A second finger cancels that drag.
export function followPointers(view, grab = () => null) {
  const { canvas } = view;
  const fingers = new Map();
  let drag = null;
  const fromMiddle = ({ offsetX, offsetY }) => [offsetX - canvas.clientWidth / 2, offsetY - canvas.clientHeight / 2];
  const zoomAt = (event, factor) => {
    event.preventDefault();
    view.zoom(factor, ...fromMiddle(event));
  };
  const release = (how) => {
    drag?.[how]?.();
    drag = null;
  };
  canvas.addEventListener("wheel", (event) => zoomAt(event, 2 ** (-event.deltaY / (event.deltaMode ? 9 : 300))));
  canvas.addEventListener("dblclick", (event) => zoomAt(event, 2));
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, fromMiddle(event));
    if (fingers.size > 1) release("cancel");
    else drag = grab(event);
  });
  canvas.addEventListener("pointerup", () => release("end"));
  canvas.addEventListener("lostpointercapture", (event) => {
    fingers.delete(event.pointerId);
    release("cancel");
  });
  canvas.addEventListener("pointermove", (event) => {
    const [was, now] = [fingers.get(event.pointerId), fromMiddle(event)];
    if (!was) return;
    const other = [...fingers.values()].find((each) => each !== was);
    const reach = ([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
    if (drag) drag.move(event);
    else if (other) view.zoom(reach(now) / reach(was), ...other);
    else view.pan(now[0] - was[0], now[1] - was[1]);
    fingers.set(event.pointerId, now);
  });
}

export function followKey(view, event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key in DIRECTION_BY_KEY) view.pan(...DIRECTION_BY_KEY[event.key].map((each) => -each * PAN_STEP_PX));
  else if (event.key in ZOOM_BY_KEY) view.zoom(ZOOM_BY_KEY[event.key]);
  else return;
  event.preventDefault();
}
