// Makes an element's content like another's while keeping the nodes that both have, and so the focus and a click under way.
const alike = (a, b) => a.nodeName === b.nodeName && a.id === b.id && a.name === b.name;

function copyAttributes(node, fresh) {
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue; // The reader's to decide.
    if (!fresh.hasAttribute(name)) node.removeAttribute(name);
    else if (node.getAttribute(name) !== fresh.getAttribute(name)) node.setAttribute(name, fresh.getAttribute(name));
  }
}

export function morph(parent, fresh) {
  const wanted = [...fresh.childNodes];
  const unused = [...parent.childNodes];
  const kept = wanted.map((each) => {
    const place = unused.findIndex((node) => alike(node, each));
    // Text is cheap to replace, and matching it could carry the search past an element.
    return each instanceof Element && place >= 0 ? unused.splice(0, place + 1).at(-1) : null;
  });
  for (const node of [...parent.childNodes]) if (!kept.includes(node)) node.remove();
  let next = parent.firstChild;
  wanted.forEach((each, place) => {
    const node = kept[place];
    if (!node) return parent.insertBefore(each, next);
    next = node.nextSibling;
    if ("own" in node.dataset) return; // A script keeps this part up to date.
    copyAttributes(node, each);
    morph(node, each);
  });
}
