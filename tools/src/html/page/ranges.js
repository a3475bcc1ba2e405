// What each NVTX range holds, those of one name together.
function rangesSection() {
  const columns = [...new Set(data.ranges.flatMap(each => Object.keys(each.metrics)))]
    .filter(name => data.ranges.some(each => each.metrics[name] > 0));
  const titles = ["range", "times", "launches", "warp instructions", "findings", ...columns.map(words)];
  const row = each => html("tr", {},
    html("td", {}, each.domain !== null && html("span", { class: "soft" }, `${each.domain}@`), each.message),
    [each.ranges, each.launches, each.warp_instructions].map(count => html("td", {}, grouped(count))),
    html("td", {}, each.findings.map(({ kind, count }) => tag("bad", `${kind} × ${grouped(count)}`))),
    columns.map(name => html("td", {}, figure(name, each.metrics[name]))));
  return data.ranges.length > 0 && section("ranges", "Ranges", "the totals of the launches in each",
    html("div", { class: "card scroll" },
      html("table", {}, html("tr", {}, titles.map(title => html("th", {}, title))), data.ranges.slice(0, MAX_ROWS).map(row)),
      data.ranges.length > MAX_ROWS && html("p", { class: "soft" }, `and ${grouped(data.ranges.length - MAX_ROWS)} more; --report lists them`)));
}
