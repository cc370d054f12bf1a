// The per-video table: sorted and filtered in memory, drawn one page at a time.
const PAGE = 100;
const byId = (id) => document.getElementById(id);
const cases = JSON.parse(byId("data").textContent);
const headers = [...byId("videos").tHead.rows[0].cells];
const collator = new Intl.Collator(undefined, { numeric: true });
let page = 0;

function draw() {
  const query = byId("filter").value.toLowerCase();
  const matches = (cell) => typeof cell === "string" && cell.toLowerCase().includes(query);
  const shown = cases.filter((row) => row.some(matches));
  const start = page * PAGE;
  const end = Math.min(start + PAGE, shown.length);
  const body = byId("videos").tBodies[0];
  body.replaceChildren();
  for (const row of shown.slice(start, end)) {
    const line = body.insertRow();
    row.forEach((value, column) => {
      const cell = line.insertCell();
      const isScore = typeof value === "number";
      cell.textContent = isScore ? value.toFixed(4) : value;
      if (!isScore) cell.className = column === 0 ? "text" : value === "not_applicable" ? "soft" : "bad";
    });
  }
  byId("position").textContent = shown.length ? `${start + 1} to ${end} of ${shown.length}` : "No match";
  byId("previous").disabled = page === 0;
  byId("next").disabled = end >= shown.length;
}

// Rows without a score come last in either direction.
function order(a, b, sign) {
  if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
  return sign * (typeof a === "number" ? a - b : collator.compare(a, b));
}

headers.forEach((header, column) => {
  header.onclick = () => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    cases.sort((a, b) => order(a[column], b[column], sign));
    page = 0;
    draw();
  };
});
byId("filter").oninput = () => { page = 0; draw(); };
byId("previous").onclick = () => { page -= 1; draw(); };
byId("next").onclick = () => { page += 1; draw(); };
draw();
