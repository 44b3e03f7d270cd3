// Turns what is done in the nodule panel into changes. The server draws the panel again after each.
import { refuse, save } from "./saving.js";

const MOST_MM = 300;
const panel = document.querySelector(".exam-slot");
const around = (element, name) => element.closest(`[data-${name}]`)?.getAttribute(`data-${name}`);
const ticked = (parent, name) => [...parent.querySelectorAll(`[name="${name}"]:checked`)].map((box) => box.value);
let typingIn = null;
// Views are addressed by their place, so after a removal nothing is sent until the panel is drawn again.
let outdated = false;
let hadFocus = null;

class Mistyped extends Error {}

function millimetres(input) {
  const text = input.value.trim().replace(",", ".").replace(/\s*mm$/i, "");
  if (!text) return null;
  const mm = /^\d*\.?\d+$/.test(text) ? Number(text) : 0;
  if (mm > 0 && mm <= MOST_MM) return mm;
  throw new Mistyped(`${input.dataset.millimetres} is a number of millimetres up to ${MOST_MM}, such as 12.5, and not “${input.value}”.`);
}

function confirmedSize(button) {
  const largest = Math.max(...[...button.closest(".size").querySelectorAll("input")].map(millimetres));
  if (!largest) throw new Mistyped("Enter a diameter first.");
  return { confirmed_mm: largest };
}

function neck(control) {
  const part = control.closest(".neck");
  const nodes = [...part.querySelectorAll(".node")]
    .filter((node) => !(control.dataset.node === "remove" && node.contains(control)))
    .map((node) => ({
      side: node.elements.side.value || null,
      level: node.elements.level.value || null,
      short_axis_mm: millimetres(node.elements.short_axis_mm),
      features: ticked(node, "features"),
    }));
  if (control.dataset.node === "add") nodes.push({});
  return { finding: ticked(part, "finding")[0], nodes };
}

// "None" and any focus exclude each other. With nothing ticked, the foci are not entered.
function foci(box) {
  const group = box.closest("fieldset");
  for (const other of group.elements) if (box.checked && !other.value !== !box.value) other.checked = false;
  const values = ticked(group, "foci");
  return values.length ? values.filter(Boolean) : null;
}

function bodyOf(control) {
  if (control.dataset.body) return JSON.parse(control.dataset.body);
  if (control.closest(".neck")) return neck(control);
  if ("confirmSize" in control.dataset) return confirmedSize(control);
  if (control.dataset.millimetres) return { [control.name]: millimetres(control) };
  if (control.name === "foci") return { descriptors: { foci: foci(control) } };
  if (control.name === "features") return { descriptors: { features: ticked(control.closest("fieldset"), "features") } };
}

function show(number, href = location.href) {
  const address = new URL(href);
  address.searchParams.set("nodule", number);
  history.replaceState(null, "", address);
}

function act(control) {
  const { ask, thenShow } = control.dataset;
  if (outdated || control.ariaDisabled || (ask && !confirm(ask))) return;
  // The page must go on showing the nodule that is being worked on, even once its view has been taken out.
  const current = control.closest(".nodule")?.id.split("-")[1];
  const picture = thenShow && control.closest("li")?.querySelector("a").href;
  const method = around(control, "method");
  [outdated, hadFocus] = [method === "DELETE", control];
  try {
    save(method, around(control, "url"), bodyOf(control), (exam) => {
      const number = thenShow === "new" ? exam.nodules.at(-1).number : (thenShow ?? current);
      if (number) show(number, picture);
    });
  } catch (error) {
    if (!(error instanceof Mistyped)) throw error;
    refuse(error.message);
  }
}

// Controls show what is stored, apart from a field in which the physician is still typing.
function showStored() {
  if (hadFocus && !hadFocus.isConnected && document.activeElement === document.body) {
    panel.querySelector(".ungrouped a, .tabs [aria-current], .tabs button")?.focus({ preventScroll: true });
  }
  [outdated, hadFocus] = [false, null];
  for (const control of panel.querySelectorAll(":is(input, select):not(form *)")) {
    if (control.options) control.selectedIndex = Math.max([...control.options].findIndex((each) => each.defaultSelected), 0);
    else if (control.type !== "text") control.checked = control.defaultChecked;
    else if (control !== typingIn && control.value !== control.defaultValue) control.value = control.defaultValue;
  }
}
for (const type of ["refreshed", "refresh-failed"]) document.addEventListener(type, showStored);

panel.addEventListener("input", ({ target }) => (typingIn = target));
panel.addEventListener("change", ({ target }) => {
  typingIn = null;
  if (!target.form) act(target);
});
panel.addEventListener("click", ({ target, detail: clicks }) => {
  const button = target.closest("button");
  if (button && !button.form && clicks < 2) act(button);
});
panel.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  const { result, taken_on, note } = form.elements;
  const kind = around(result.selectedOptions[0], "kind");
  const outcome = { kind, result: result.value, taken_on: taken_on.value || null, note: note.value };
  // A second click must not enter it twice.
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  save("POST", around(form, "url"), outcome, () => form.reset()).finally(() => (form.ariaBusy = null));
});
