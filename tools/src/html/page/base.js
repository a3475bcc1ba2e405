// Elements and numbers. Text from the run only ever becomes a text node, never markup.
const data = JSON.parse(document.getElementById("data").textContent);
const LANES = 32;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** The attributes of something that a click or Enter sets off. */
const pressable = action => ({ tabindex: 0, onclick: action, onkeydown: event => event.key === "Enter" && action() });
const section = (id, title, hint, ...children) =>
  html("section", { id }, html("h2", {}, title, html("small", {}, hint)), children);
const tag = (tone, text) => html("span", { class: `tag ${tone}` }, text);

const range = (start, end) => Array.from({ length: end - start }, (_, index) => start + index);
const sum = numbers => numbers.reduce((total, each) => total + each, 0);
const most = numbers => numbers.reduce((greatest, each) => Math.max(greatest, each), 0);
const grouped = number => number.toLocaleString("en-US", { maximumFractionDigits: 2 });
const compact = number =>
  number < 1e5 ? grouped(number) : number.toLocaleString("en-US", { notation: "compact", maximumFractionDigits: 1 });
const percent = share => `${(100 * share).toFixed(1)}%`;
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const words = name => name.replaceAll("_", " ");
const baseName = path => path.split(/[/\\]/).pop();
const figure = (name, value) =>
  typeof value !== "number" ? (value ?? "–") : data.ratios.includes(name) ? percent(value) : grouped(value);

const launches = data.launches.map((launch, index) => ({ ...launch, ...data.drawings[index], index }));

function placeName(launch, pc) {
  const { file, line, ptx_line } = launch.code.instructions[pc];
  return file === null ? `PTX line ${ptx_line}` : `${baseName(launch.code.files[file].path)}:${line}`;
}

const placeLink = (launch, pc) =>
  html("button", { class: "place", onclick: () => reveal(launch, pc) }, placeName(launch, pc));
