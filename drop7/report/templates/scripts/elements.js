// Making elements and spelling numbers. Text is only ever added as text.
const element = (id) => document.getElementById(id);
const spelt = (number) => number.toLocaleString("en");
const counted = (count, noun) => `${spelt(count)} ${noun}${count === 1 ? "" : "s"}`;
const hex = (seed) => `0x${seed.toString(16).padStart(8, "0")}`;
const listed = (items) => new Intl.ListFormat("en-GB").format(items.map(String));

function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter((child) => child !== null));
  return made;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

const SVG = "http://www.w3.org/2000/svg";
const svg = (tag, attributes, ...children) => filled(document.createElementNS(SVG, tag), attributes, children);
