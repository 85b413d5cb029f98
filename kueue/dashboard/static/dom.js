// This module builds everything on the page from DOM nodes. A string only ever becomes a text node.

export function h(spec, ...content) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...present(content));
  return element;
}

export const present = (content) => content.flat(Infinity).filter((each) => each != null && each !== false);

export function sized(element, name, value) {
  element.style.setProperty(name, value);
  return element;
}

export const titled = (element, title) => Object.assign(element, { title });

export function link(page, parameters, ...content) {
  return Object.assign(h("a", content), { href: `#/${page}?${new URLSearchParams(parameters)}` });
}

export function table(headings, rows, empty) {
  if (!rows.length) return h("p.soft", empty);
  const cell = (content) => (content instanceof HTMLTableCellElement ? content : h("td", content));
  const head = h("thead", h("tr", headings.map((each) => h("th", each))));
  return h("table", head, h("tbody", rows.map((row) => h("tr", row.map(cell)))));
}

export const legend = (parts) => h("span.legend", Object.entries(parts).map(([kind, label]) => [h(`i.${kind}`), label]));

export const number = (value) => value.toLocaleString("en");

export const amounts = (values) => Object.entries(values).map(([name, amount]) => `${amount} ${name}`).join(", ");

export function moment(when) {
  const date = new Date(when);
  const today = date.toDateString() === new Date().toDateString();
  return titled(h("time", today ? date.toLocaleTimeString() : date.toLocaleString()), date.toISOString());
}
