// Sorting by a click on a column's header.
const collator = new Intl.Collator(undefined, { numeric: true });

// Cells without a number come last in either direction.
function order(a, b, sign) {
  if (typeof a !== typeof b) return typeof a === "number" || b === null ? -1 : 1;
  return a === null ? 0 : sign * (typeof a === "number" ? a - b : collator.compare(a, b));
}

// `sort` is given the column and 1 or -1. A header's `data-first` is the direction of its first click.
function sortOnClick(table, sort) {
  const headers = [...table.tHead.rows[0].cells];
  headers.forEach((header, column) => {
    if (!header.querySelector("button")) return;
    header.onclick = () => {
      const reverse = { ascending: "descending", descending: "ascending" };
      const direction = reverse[header.getAttribute("aria-sort")] ?? header.dataset.first ?? "ascending";
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", direction);
      sort(column, direction === "ascending" ? 1 : -1);
    };
  });
}
