// Builds elements. A string child becomes a text node, so nothing from a peer is ever parsed.

export const byId = (id) => document.getElementById(id);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    // The page's policy forbids the style attribute, but not the property.
    if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(2).filter(Boolean);

export const html = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// fill keeps the children that have not changed, and with them a selection or a tooltip.
export function fill(parent, ...children) {
  const wanted = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  wanted.forEach((child, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

const colors = 6;

// color is the CSS class of the nth series or class.
export const color = (n) => (n < 0 ? "neutral" : `color${n % colors}`);

// key is a name after its color, as in a legend.
export const key = (colorClass, ...children) => html("span", { class: `key ${colorClass}` }, ...children);
