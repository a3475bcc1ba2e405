// What went wrong, what could be better, and the analyzers' figures.
const FIRST_REMARKS = 5;
const MAX_ROWS = 200;
const PLACE_KEYS = ["label", "pc", "ptx_line", "source_file", "source_line"];

/** The last launch of a kernel, and the PC of a PTX line in it, if the page has them. */
function locate(kernel, ptxLine) {
  const launch = launches.findLast(each => each.kernel === kernel);
  const pc = launch?.code.instructions.findIndex(each => each.ptx_line === ptxLine);
  return pc >= 0 ? { launch, pc } : null;
}

function findingCard(finding, tone) {
  const where = (kernel, line) => {
    const at = locate(kernel, line);
    if (!at) return `PTX line ${line}`;
    return [placeLink(at.launch, at.pc), " ", html("code", {}, at.launch.code.instructions[at.pc].text)];
  };
  const who = each => `block (${each.block}), thread (${each.thread})`;
  const party = each => html("p", {}, html("span", { class: "soft" }, `${each.role}, ${who(each)}: `),
    each.stack.slice(0, 1).map(frame => where(each.kernel, frame.ptx_line)));
  const details = finding.involved?.length ? finding.involved.map(party) : [
    finding.ptx_lines.slice(0, 12).map(line => html("p", {}, where(finding.kernel, line))),
    finding.block && html("p", { class: "soft" }, who(finding)),
  ];
  return html("div", { class: `card finding ${tone}` },
    html("p", {}, tag(tone, finding.kind), finding.message, finding.count > 1 && ` (${grouped(finding.count)} times)`),
    details, finding.advice && html("p", { class: "soft" }, finding.advice));
}

const remarksOf = launch => Object.entries(launch.analyses)
  .flatMap(([analyzer, { remarks }]) => remarks.map(remark => ({ ...remark, analyzer, launch })));

function findingsSection() {
  const remarks = launches.flatMap(remarksOf).sort((one, other) => other.cost - one.cost);
  const cards = remarks.slice(0, MAX_ROWS).map(({ analyzer, launch, pc, text, advice }) =>
    html("div", { class: "card finding warn" },
      html("p", {}, tag("warn", analyzer), placeLink(launch, pc), ` ${text}`),
      html("p", { class: "soft" }, launches.length > 1 && `Launch ${launch.index + 1}, ${launch.name}. `, advice)));
  const rest = cards.splice(FIRST_REMARKS);
  const analyzers = [...new Set(launches.flatMap(launch => Object.keys(launch.analyses)))];
  const hint = `${counted(data.findings.length, "error")}, ${counted(remarks.length, "remark")}, the costliest first`;
  return section("findings", "Findings", hint, html("div", { class: "stack" },
    data.findings.map(each => findingCard(each, "bad")), cards,
    rest.length > 0 && html("details", {}, html("summary", {}, `${rest.length} more`), html("div", { class: "stack" }, rest)),
    data.notes.map(each => findingCard(each, "warn")),
    data.findings.length + remarks.length === 0 && html("div", { class: "card finding good" }, tag("good", "clean"),
      analyzers.length ? `No errors, and no remarks from ${analyzers.join(", ")}.` : "No errors. No analyzer ran.")));
}

function tiles(launch) {
  const tile = (value, name, ...rest) =>
    html("div", { class: "card" }, html("b", {}, value), html("span", { class: "soft" }, name), rest);
  const share = (name, part, whole) => whole > 0 && tile(percent(part / whole), name, html("div", {
    class: `meter ${part / whole >= 0.85 ? "good" : part / whole >= 0.5 ? "warn" : "bad"}`,
    style: `--share: ${percent(part / whole)}`,
  }));
  const both = (space, unit) => sum(["load", "store"].map(side => launch.metrics[`${space}_${side}_${unit}`] ?? 0));
  return html("div", { class: "tiles" },
    tile(compact(launch.warp_instructions), "warp instructions"),
    share("of lanes present", launch.thread_instructions, LANES * launch.warp_instructions),
    share("of global sectors needed", both("global", "ideal_sectors"), both("global", "sectors")),
    share("of shared wavefronts needed", both("shared", "ideal_wavefronts"), both("shared", "wavefronts")));
}

const columnsOf = rows => Object.keys(rows[0] ?? {}).filter(key => !PLACE_KEYS.includes(key));

function table(launch, title, rows) {
  const columns = columnsOf(rows);
  const line = row => html("tr", {},
    html("td", {}, row.label && `${row.label} `, row.pc != null && placeLink(launch, row.pc)),
    columns.map(name => html("td", {}, figure(name, row[name]))));
  return rows.length > 0 && html("div", { class: "scroll" },
    html("table", {}, html("tr", {}, [title, ...columns].map(name => html("th", {}, words(name)))), rows.slice(0, MAX_ROWS).map(line)),
    rows.length > MAX_ROWS && html("p", { class: "soft" }, `and ${grouped(rows.length - MAX_ROWS)} more; --report lists them`));
}

function figuresSection(launch) {
  const totals = Object.entries(launch.metrics).map(([name, value]) => ({ label: words(name), total: figure(name, value) }));
  const fold = (name, headline, ...tables) => html("details", { class: "card" },
    html("summary", {}, html("b", {}, name), headline && html("span", { class: "soft" }, ` ${headline}`)), tables);
  const folds = Object.entries(launch.analyses).map(([name, { instructions, remarks, lines, ...listings }]) => fold(name, launch.headlines[name],
    table(launch, "line", lines), Object.entries(listings).map(([title, rows]) => table(launch, title, rows))));
  return folds.length > 0 && section("figures", "Figures", "all that the analyzers measured",
    html("div", { class: "stack" }, fold("totals", "", table(launch, "metric", totals)), folds));
}
