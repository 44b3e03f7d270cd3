// The findings as the physician has left them, which runs ahead of the server's result by a moment.
import { sameBox } from "./marks.js";

export class Boxes {
  findings = [];
  selected = null; // `{ frame, was, box }`: where the server has it, if anywhere, and where it is being put.

  constructor(send) {
    this.send = send;
  }

  take(findings) {
    this.findings = findings;
    if (this.selected?.was && !findings.some((each) => this.#isSelected(each))) this.selected = null;
  }

  select(finding) {
    this.selected = finding ? { frame: finding.frame, was: finding.box, box: finding.box } : null;
  }

  selectNext(findings) {
    this.select(findings[findings.findIndex((each) => this.#isSelected(each)) + 1]);
  }

  begin(frame, box) {
    this.selected = { frame, was: null, box };
  }

  reshape(box) {
    if (this.selected) this.selected.box = box;
  }

  get changed() {
    return Boolean(this.selected) && !sameBox(this.selected.was, this.selected.box);
  }

  commit() {
    if (this.changed) this.#replace(this.selected.box);
  }

  remove() {
    if (this.selected?.was) this.#replace(null);
    else this.selected = null;
  }

  #isSelected({ frame, box }) {
    return frame === this.selected?.frame && sameBox(box, this.selected.was);
  }

  #replace(box) {
    const { frame, was } = this.selected;
    const drawn = box && { frame, box, drawn: true };
    this.findings = [...this.findings.filter((each) => !this.#isSelected(each)), ...(drawn ? [drawn] : [])];
    this.select(drawn);
    this.send({ frame, was, box });
  }
}
