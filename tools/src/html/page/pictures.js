// A warp's lanes over time, and where the lanes of one request go.
const SECTOR = 32, WORD = 4, BANKS = 32;
const PITCH = 17, MARGIN = 58;
const WIDTH = MARGIN + LANES * PITCH;

const picture = (label, height, ...children) =>
  svg("svg", { class: "fluid", viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": label }, children);
const caption = (x, y, text, anchor = "start") => svg("text", { x, y, "text-anchor": anchor }, text);
const hasLane = (mask, lane) => ((mask >>> lane) & 1) === 1;
const columnX = column => MARGIN + column * PITCH;

function timelineSection(launch) {
  if (!launch.timeline) return null;
  const { block, warp, lanes, instructions, idle, skipped, steps } = launch.timeline;
  const drawn = sum(steps.map(([, count]) => count)), scale = (WIDTH - MARGIN) / drawn, rowHeight = 8;
  let elapsed = 0;
  const drawStep = ([pc, count, mask]) => {
    const x = MARGIN + elapsed * scale, width = count * scale;
    elapsed += count;
    const bars = range(0, LANES).filter(lane => hasLane(mask, lane))
      .map(lane => `M${x} ${lane * rowHeight}h${width > 4 ? width - 1 : width}v${rowHeight - 1}H${x}z`);
    return svg("g", { class: mask === lanes ? "step" : "step warn", "data-lanes": mask, ...pressable(() => reveal(launch, pc, pc + count)) },
      svg("title", {}, `${placeName(launch, pc)}: ${counted(count, "instruction")} with ${counted(bars.length, "lane")}`),
      svg("path", { class: "on", d: bars.join("") }));
  };
  const bottom = LANES * rowHeight;
  const summary = idle ? `The warp with the most idle lanes: block (${block}), warp ${warp}.` : `No warp ever parts. This is block (${block}), warp ${warp}.`;
  return section("timeline", "Lanes over time", "blue while the warp is whole, orange while it is not", html("div", { class: "card" },
    html("p", { class: "soft" }, summary, drawn < instructions && ` Shown: ${grouped(drawn)} of its ${grouped(instructions)} instructions.`),
    picture("Lanes over time", bottom + 18,
      svg("rect", { class: "off", x: MARGIN, width: WIDTH - MARGIN, height: bottom - 1 }), steps.map(drawStep),
      [0, 8, 16, 24, 31].map(lane => caption(MARGIN - 6, lane * rowHeight + 8, `lane ${lane}`, "end")),
      caption(MARGIN, bottom + 14, grouped(skipped)), caption((WIDTH + MARGIN) / 2, bottom + 14, "instructions →", "middle"),
      caption(WIDTH, bottom + 14, grouped(skipped + drawn), "end"))));
}

/** The row of lanes, and a wire from each to where `target` puts its address. */
function lanesAndWires({ accesses }, target, describe) {
  const addresses = new Map(accesses);
  const box = lane => svg("rect", { class: addresses.has(lane) ? "on" : "off", x: columnX(lane) + 1, y: 14, width: PITCH - 2, height: 13, rx: 3, style: "--tone: var(--accent)" },
    svg("title", {}, `lane ${lane}: ${addresses.has(lane) ? describe(addresses.get(lane)) : "off"}`));
  const wire = ([lane, address]) => {
    const [from, to] = [columnX(lane) + PITCH / 2, target(address)];
    return svg("path", { class: "wire", d: `M${from} 27C${from} 58 ${to} 50 ${to} 80` });
  };
  return [caption(0, 24, "lanes"), [0, 8, 16, 24, 31].map(lane => caption(columnX(lane) + PITCH / 2, 10, `${lane}`, "middle")),
    range(0, LANES).map(box), accesses.map(wire)];
}

const distinct = numbers => [...new Set(numbers)].sort((one, other) => one - other);

/** A column for each sector that is fetched, filled where a lane wants its bytes. */
function sectorPicture(request, describe) {
  const addresses = distinct(request.accesses.map(([, address]) => address)), byte = 2;
  const sectors = distinct(addresses.map(address => Math.floor(address / SECTOR)));
  const pitch = (WIDTH - MARGIN) / sectors.length, width = Math.min(pitch - 3, 44);
  const centre = address => MARGIN + (sectors.indexOf(Math.floor(address / SECTOR)) + 0.5) * pitch;
  const box = (style, address, bytes) => svg("rect",
    { class: style, x: centre(address) - width / 2, y: 80 + (address % SECTOR) * byte, width, height: bytes * byte - 0.5, rx: 1.5 },
    svg("title", {}, describe(address)));
  return picture("Lanes to sectors", 164, lanesAndWires(request, centre, describe), caption(0, 116, "sectors"),
    sectors.map(sector => box("off sector", sector * SECTOR, SECTOR)), addresses.map(address => box("on", address, request.size)),
    caption(MARGIN, 160, describe(sectors[0] * SECTOR)), caption(WIDTH, 160, describe(sectors.at(-1) * SECTOR), "end"));
}

/** A column for each bank, with a box for each distinct word that it must give. */
function bankPicture(request, describe) {
  const wordsOf = ([, address]) => range(0, Math.ceil(request.size / WORD)).map(part => Math.floor(address / WORD) + part);
  const piles = Map.groupBy(distinct(request.accesses.flatMap(wordsOf)), word => word % BANKS);
  const height = Math.min(16, 64 / most([...piles.values()].map(pile => pile.length)));
  const pile = bank => [
    svg("rect", { class: "off", x: columnX(bank) + 1, y: 80, width: PITCH - 2, height: 64, rx: 1.5 }),
    (piles.get(bank) ?? []).map((word, depth) => svg("rect",
      { class: "on word", "data-bank": bank, x: columnX(bank) + 1, y: 80 + depth * height, width: PITCH - 2, height: height * 0.75 },
      svg("title", {}, `bank ${bank}: ${describe(word * WORD)}`))),
  ];
  return picture("Lanes to banks", 164,
    lanesAndWires(request, address => columnX(Math.floor(address / WORD) % BANKS) + PITCH / 2, describe),
    caption(0, 116, "banks"), range(0, BANKS).map(pile),
    [0, 8, 16, 24, 31].map(bank => caption(columnX(bank) + PITCH / 2, 160, `${bank}`, "middle")));
}

function requestsSection(launch) {
  const card = request => {
    const { pc, space, actual, ideal, allocation, block, warp } = request, tone = actual > ideal ? "bad" : "good";
    const describe = address => allocation && address >= allocation[1]
      ? `${allocation[0].split("::").pop().slice(0, 20)}+${grouped(address - allocation[1])}` : `0x${address.toString(16)}`;
    const cost = counted(actual, space === "global" ? "sector" : "wavefront");
    return html("div", { class: `card request ${space} ${tone}` },
      html("p", {}, tag(tone, actual > ideal ? `${cost} where ${ideal} would do` : cost), placeLink(launch, pc)),
      html("p", { class: "soft" }, html("code", {}, launch.code.instructions[pc].text), ` in block (${block}), warp ${warp}`),
      (space === "global" ? sectorPicture : bankPicture)(request, describe));
  };
  return launch.requests?.length > 0 && section("requests", "Worst accesses",
    "one request each; grey bytes of a sector move for nothing, and words piled in a bank take turns",
    html("div", { class: "pair" }, launch.requests.map(card)));
}
