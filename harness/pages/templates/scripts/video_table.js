// The table of all videos: sorted and filtered in memory, and drawn one page at a time.
const PAGE = 100;
const videoTable = byId("videos");
const sorted = [...cases];
const columns = data.metrics.map((_, column) => column);
let matching = sorted;
let page = 0;

function hasText(each, query) {
  const statuses = each.cells.filter((cell) => typeof cell === "string");
  const words = [each.name, each.prompt, each.tags, ...statuses, ...statuses.map((status) => data.statuses[status])];
  if (each.cells.includes(null)) words.push("not_applicable", data.statuses.not_applicable);
  return words.some((text) => text.toLowerCase().includes(query));
}

// The chosen metric narrows the status, which is one of a row's or else the number of a caution.
function statusTest(status, metric) {
  const within = metric === "" ? columns : [Number(metric)];
  if (status in data.statuses) return (each) => within.some((column) => statusOf(each.cells[column]) === status);
  const applies = (each) => metric === "" || each.cells[within[0]] !== null;
  if (status === "") return applies;
  const caution = data.cautions[Number(status)];
  const places = new Set(caution.metrics.some((column) => within.includes(column)) ? caution.cases : []);
  return (each) => places.has(each.place) && applies(each);
}

function filter() {
  const query = byId("filter").value.trim().toLowerCase();
  const tag = byId("filter-tag").value;
  const hasStatus = statusTest(byId("filter-status").value, byId("filter-metric").value);
  matching = sorted.filter((each) => (
    hasStatus(each) && (!tag || `\n${each.tags}\n`.includes(`\n${tag}\n`)) && (!query || hasText(each, query))
  ));
  page = 0;
  draw();
}

function cellOf(cell) {
  if (typeof cell === "number") return html("td", {}, scoreText(cell));
  return cell === null ? html("td", { class: "soft" }, "-") : html("td", { class: "bad" }, data.statuses[cell]);
}

// A metric that applies to none of the matching videos has no column.
function draw() {
  const start = page * PAGE;
  const end = Math.min(start + PAGE, matching.length);
  const used = columns.filter((column) => matching.some((each) => each.cells[column] !== null));
  const shown = used.length ? used : columns;
  columns.forEach((column) => { videoTable.tHead.rows[0].cells[column + 1].hidden = !shown.includes(column); });
  videoTable.tBodies[0].replaceChildren(...matching.slice(start, end).map((each) => html(
    "tr", { "data-case": each.place }, html("td", {}, caseButton(each)), ...shown.map((column) => cellOf(each.cells[column])),
  )));
  byId("position").textContent = matching.length ? `${start + 1} to ${end} of ${matching.length}` : "No match";
  byId("previous").disabled = page === 0;
  byId("next").disabled = end >= matching.length;
}

sortOnClick(videoTable, (column, sign) => {
  const value = (each) => (column ? each.cells[column - 1] : each.name);
  sorted.sort((a, b) => order(value(a), value(b), sign));
  filter();
});
const filters = ["filter", "filter-status", "filter-tag", "filter-metric"].map(byId);
filters.forEach((control) => { control.oninput = filter; });
document.querySelectorAll("[data-caution]").forEach((button) => {
  button.onclick = () => {
    filters.forEach((control) => { control.value = ""; });
    byId("filter-status").value = button.dataset.caution;
    filter();
    byId("all-videos").scrollIntoView();
    byId("filter-status").focus({ preventScroll: true });
  };
});
byId("previous").onclick = () => { page -= 1; draw(); };
byId("next").onclick = () => { page += 1; draw(); };
filter();
