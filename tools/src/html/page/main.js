// Puts the page together, and shows one launch at a time.
const launchHolder = html("div", { id: "launch" });
const launchChoice = html("select", { "aria-label": "Launch", onchange: event => show(launches[event.target.selectedIndex]) },
  launches.map(({ index, name }) => html("option", {}, `${index + 1}. ${name.slice(0, 80)}`)));
let shown = null;

function show(launch) {
  const sizes = sides => sides.slice(0, Math.max(1, sides.findLastIndex(side => side > 1) + 1)).join("×");
  const part = launch.blocks_run != null &&
    tag("warn", `only ${counted(launch.blocks_run, "block")} ran, from block ${launch.first_block}`);
  shown = { launch, code: codeView(launch) };
  launchChoice.selectedIndex = launch.index;
  launchHolder.replaceChildren(html("div", {},
    html("h1", {}, launch.name),
    html("p", { class: "soft" }, !launch.finished && tag("bad", "stopped early"), part, `grid ${sizes(launch.grid)}, block ${sizes(launch.block)}`),
    tiles(launch), shown.code.element, requestsSection(launch),
    html("div", { class: "pair" }, graphSection(launch), timelineSection(launch)), figuresSection(launch)));
}

/** Brings a run of instructions into view. */
function reveal(launch, start, end = start + 1) {
  if (shown.launch !== launch) show(launch);
  shown.code.choose(range(start, end));
  shown.code.element.scrollIntoView({ block: "nearest" });
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
}

document.body.append(
  html("header", {}, html("b", {}, "ptxemu"), launches.length > 1 ? launchChoice : html("span", { class: "soft" }, launches[0]?.module),
    data.left_out > 0 && html("span", { class: "soft" }, `${grouped(data.left_out)} more not shown; --report lists them`),
    html("button", { id: "theme", onclick: switchTheme }, "Light / dark")),
  html("main", {}, findingsSection(), rangesSection(), launchHolder));
if (launches.length > 0) {
  show(launches.find(launch => !launch.finished) ?? launches[0]);
  document.title = `${shown.launch.name} · ptxemu report`;
}
