// The control-flow graph, in layers. Edges that skip a layer run down the right, and loops up the nearer side.
const NODE = { width: 200, height: 56, gapX: 22, gapY: 36, track: 12 };
const MAX_NODES = 600;

/** Gives each edge the innermost track that is free all along it, and returns the width that they take. */
function assignTracks(edges) {
  const tracks = [];
  for (const edge of edges.sort((one, other) => one.high - one.low - (other.high - other.low))) {
    const isFree = track => track.every(other => other.high < edge.low || other.low > edge.high);
    edge.track = tracks.findIndex(isFree);
    if (edge.track < 0) edge.track = tracks.push([]) - 1;
    tracks[edge.track].push(edge);
  }
  return (tracks.length + 1) * NODE.track;
}

function layOut({ blocks, order }) {
  const nodes = new Map(order.map((index, rank) => [index, { ...blocks[index], index, rank, layer: 0 }]));
  const edges = [...nodes.values()].flatMap(from => from.successors.map(index => ({ from, to: nodes.get(index) })));
  for (const { from, to } of edges) if (to.rank > from.rank) to.layer = Math.max(to.layer, from.layer + 1);
  const layers = [...Map.groupBy(nodes.values(), node => node.layer)].sort(([one], [other]) => one - other).map(([, layer]) => layer);
  // Each block goes under those that lead to it, so that few edges cross.
  const parents = Map.groupBy(edges.filter(({ from, to }) => to.rank > from.rank), edge => edge.to);
  const pull = node => sum(parents.get(node).map(({ from }) => from.column)) / parents.get(node).length;
  for (const layer of layers)
    layer.sort((one, other) => pull(one) - pull(other)).forEach((node, at) => (node.column = at - (layer.length - 1) / 2));
  for (const edge of edges) {
    edge.loops = edge.to.rank <= edge.from.rank;
    edge.side = edge.loops ? (edge.from.column > 0 ? "right" : "left") : edge.to.layer > edge.from.layer + 1 ? "right" : null;
    [edge.low, edge.high] = [edge.from.layer, edge.to.layer].sort((one, other) => one - other);
  }
  const [left, right] = ["left", "right"].map(side => assignTracks(edges.filter(edge => edge.side === side)));
  const pitch = NODE.width + NODE.gapX, inner = most(layers.map(layer => layer.length)) * pitch;
  for (const layer of layers) layer.forEach((node, at) => {
    node.x = left + (inner - layer.length * pitch + NODE.gapX) / 2 + at * pitch;
    node.y = NODE.gapY / 2 + node.layer * (NODE.height + NODE.gapY);
  });
  for (const edge of edges) edge.path = edgePath(edge, left, left + inner);
  return { nodes: [...nodes.values()], edges, width: left + inner + right, height: layers.length * (NODE.height + NODE.gapY) };
}

function edgePath({ from, to, side, track, loops }, left, right) {
  const offset = NODE.width * { left: 0.15, right: 0.85, null: 0.5 }[side];
  const [x1, y1, x2, y2] = [from.x + offset, from.y + NODE.height, to.x + offset, to.y - 1];
  if (!side) return `M${x1} ${y1}C${x1} ${y1 + 22} ${x2} ${y2 - 26} ${x2} ${y2 - 5}V${y2}`;
  const x = side === "left" ? left - track * NODE.track : right + track * NODE.track;
  const [across, down] = [side === "left" ? -6 : 6, loops ? -6 : 6];
  return `M${x1} ${y1}v3q0 6 ${across} 6H${x - across}q${across} 0 ${across} ${down}V${y2 - 14 - down}` +
    `q0 ${down} ${-across} ${down}H${x2 + across}q${-across} 0 ${-across} 6V${y2}`;
}

function graph(launch, func) {
  if (func.order.length > MAX_NODES)
    return html("p", { class: "soft" }, `Its ${grouped(func.order.length)} blocks are too many to draw here; try ptxemu inspect --cfg.`);
  const { nodes, edges, width, height } = layOut(func), { instructions } = launch.code;
  const countsOf = node => instructions.slice(node.start, node.end).map(each => each.counts);
  const work = node => sum(countsOf(node).map(each => each.runs)), hottest = most(nodes.map(work));
  const drawEdge = ({ from, to, path }) => {
    const last = countsOf(from).at(-1), count = from.successors.length;
    const runs = count === 2 && to.start === from.end && last.skipped > 0 ? last.skipped : count === 2 && to.start !== from.end ? last.taken : last.runs;
    const unrun = runs === 0 || (to.end > to.start && work(to) === 0);
    return svg("path", { class: `edge ${unrun ? "unrun" : last.splits ? "divergent" : ""}`, d: path, "marker-end": "url(#arrow)" });
  };
  const drawNode = node => {
    const counts = countsOf(node), { runs = 0, lanes = 0 } = counts[0] ?? {}, splits = sum(counts.map(each => each.splits));
    const named = Math.max(0, func.blocks.findLastIndex((block, index) => index <= node.index && block.label));
    const name = (func.blocks[named].label ?? func.name) + (node.index > named ? `+${node.index - named}` : "");
    const text = (line, style, content) =>
      svg("text", { x: 10, y: 17 + 15 * line, class: style }, content.length > 27 ? `${content.slice(0, 26)}…` : content);
    const place = counts.length ? placeName(launch, node.end - 1) : "end";
    return svg("g", {
      class: `node ${splits ? "divergent" : ""} ${runs ? "" : "unrun"}`, transform: `translate(${node.x} ${node.y})`,
      style: `--level: ${work(node) / (hottest || 1)}`, "data-start": node.start, "data-end": node.end,
      ...(counts.length && pressable(() => reveal(launch, node.start, node.end))),
    }, svg("title", {}, `${name}: ${counted(counts.length, "instruction")}, ending at ${place}`),
    svg("rect", { width: NODE.width, height: NODE.height, rx: 8 }), text(0, "name", name),
    text(1, "", runs ? `${compact(runs)} × ${grouped(Math.round((10 * lanes) / runs) / 10)} lanes` : "never ran"),
    text(2, "verdict", splits ? `splits in ${compact(splits)} of ${compact(runs)}` : place));
  };
  const arrow = svg("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 5, markerHeight: 5, orient: "auto" },
    svg("path", { d: "M0 0L8 4L0 8z" }));
  return svg("svg", { width, height, role: "img", "aria-label": `Control flow of ${func.name}` }, arrow, edges.map(drawEdge), nodes.map(drawNode));
}

function graphSection(launch) {
  const { functions } = launch.code, card = html("div", { class: "card scroll" }, graph(launch, functions[0]));
  const element = section("graph", "Control flow", "runs × mean lanes; orange borders part the warp", card);
  if (functions.length > 1) element.firstChild.append(html("select", {
    "aria-label": "Function", onchange: event => card.replaceChildren(graph(launch, functions[event.target.selectedIndex])),
  }, functions.map(({ name }) => html("option", {}, name))));
  return element;
}
