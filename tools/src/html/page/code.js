// Source and PTX side by side, coloured by a chosen figure.

/** Each figure that can colour the code: its values by PC, and by source line where those aren't sums. */
function heatMaps(launch) {
  const counts = launch.code.instructions.map(each => each.counts);
  const maps = [
    { name: "warp instructions", byPc: counts.map(each => each.runs) },
    { name: "missing lanes", byPc: counts.map(each => LANES * each.runs - each.lanes) },
  ];
  for (const [analyzer, { instructions, lines }] of Object.entries(launch.analyses)) {
    for (const column of columnsOf(instructions).filter(name => !/(^|_)(pc|line)$/.test(name))) {
      const byPc = counts.map(() => 0);
      for (const row of instructions) byPc[row.pc] = row[column] ?? 0;
      if (byPc.some(Boolean)) maps.push({ name: `${analyzer}: ${words(column)}`, column, byPc, lines });
    }
  }
  return maps;
}

function codeView(launch) {
  const { instructions, functions, files } = launch.code;
  const lineKey = pc => `${instructions[pc].file}:${instructions[pc].line}`;
  const pcsOfLine = Map.groupBy(instructions.keys(), lineKey);
  const row = (attributes, number, ...text) => html("div", { class: "row", ...attributes },
    html("span", { class: "number" }, number), html("span", { class: "figure" }), html("span", {}, text));
  const sourceRows = new Map();
  const rowsOf = pcs => [sourceRows.get(lineKey(pcs[0])), ...pcs.map(pc => ptxRows[pc])].filter(Boolean);
  const mark = (name, rows) => {
    for (const each of element.querySelectorAll(`.row.${name}`)) each.classList.remove(name);
    for (const each of rows) each.classList.add(name);
  };
  const choose = pcs => {
    mark("chosen", rowsOf(pcs));
    for (const each of rowsOf(pcs.slice(0, 1))) {
      const pane = each.closest(".pane"), top = each.offsetTop - pane.scrollTop;
      if (top < 36 || top > pane.clientHeight - 40) pane.scrollTop = each.offsetTop - pane.clientHeight / 2;
    }
    for (const node of document.querySelectorAll(".node"))
      node.classList.toggle("chosen", pcs.some(pc => pc >= node.dataset.start && pc < node.dataset.end));
  };
  const linked = pcs => ({
    class: pcs.some(pc => instructions[pc].counts.runs) ? "row" : "row unrun",
    ...pressable(() => choose(pcs)),
    onmouseenter: () => mark("near", rowsOf(pcs)),
  });

  const ptxRows = instructions.map(({ text, ptx_line }, pc) => {
    const [, guard, opcode, operands] = text.match(/^(@\S+ |)(\S*)(.*)$/s);
    return row({ ...linked([pc]), "data-pc": pc }, ptx_line, guard, html("span", { class: "opcode" }, opcode), operands);
  });
  const ptxPane = html("div", { class: "card pane", id: "ptx" }, functions.map(({ name, blocks }) => html("div", {},
    html("div", { class: "title" }, `${launch.module ?? "PTX"} · ${name}`),
    blocks.map(({ label, start, end }) => [label && row({ class: "row unrun" }, "", `${label}:`), ptxRows.slice(start, end)]))));

  const sourceRow = file => ([line, text], index, lines) => {
    const pcs = pcsOfLine.get(`${file}:${line}`), [, code, comment] = text.match(/^(.*?)((?:^|\s)\/\/.*|)$/s);
    const made = row({ ...(pcs && linked(pcs)), "data-line": line }, line, code, html("span", { class: "comment" }, comment));
    if (pcs) sourceRows.set(`${file}:${line}`, made);
    return [index > 0 && lines[index - 1][0] < line - 1 && row({}, "⋮"), made];
  };
  const sourcePane = files.length > 0 && html("div", { class: "card pane", id: "source" },
    files.map(({ path, found, lines }, file) => html("div", {},
      html("div", { class: "title" }, path, !found && " (its text was not found)"), lines.map(sourceRow(file)))));

  const label = (pc, tone, text) => rowsOf([pc]).forEach(each => {
    if (![...each.querySelectorAll(".tag")].some(old => old.textContent === text)) each.append(tag(tone, text));
  });
  for (const finding of data.findings) {
    const at = locate(finding.kernel, finding.ptx_lines[0]);
    if (at?.launch === launch) label(at.pc, "bad", finding.kind);
  }
  for (const { pc, analyzer } of remarksOf(launch)) label(pc, "warn", analyzer);

  const paint = (cells, column) => {
    const greatest = most(cells.map(([, value]) => value));
    for (const [each, value] of cells) {
      each.style.setProperty("--level", value ? value / greatest : 0);
      each.children[1].textContent = !value ? "" : data.ratios.includes(column) ? percent(value) : compact(value);
    }
  };
  const colour = ({ byPc, column, lines }) => {
    const stated = new Map(lines?.filter(each => column in each).map(each => [lineKey(each.pc), each[column] ?? 0]));
    const adds = !data.ratios.includes(column) && byPc.every(Number.isInteger);
    const ofLine = key => stated.get(key) ?? (adds ? sum(pcsOfLine.get(key).map(pc => byPc[pc])) : 0);
    paint(ptxRows.map((each, pc) => [each, byPc[pc]]), column);
    paint([...sourceRows].map(([key, each]) => [each, ofLine(key)]), column);
  };

  const maps = heatMaps(launch);
  const hint = sourcePane ? "click a line to find it on the other side" : "compile with -lineinfo to see the source beside it";
  const element = section("code", sourcePane ? "Source and PTX" : "PTX", hint,
    html("div", { class: "pair", onmouseleave: () => mark("near", []) }, sourcePane, ptxPane));
  element.firstChild.append(html("select",
    { id: "heat", "aria-label": "Colour by", onchange: event => colour(maps[event.target.selectedIndex]) },
    maps.map(({ name }) => html("option", {}, name))));
  colour(maps[0]);
  return { element, choose };
}
