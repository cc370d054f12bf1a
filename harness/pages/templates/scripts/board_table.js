// Sorting a table of models. A cell gives what it is sorted by as `data-number` or `data-text`.
for (const table of document.querySelectorAll("table.ranking")) {
  sortOnClick(table, (column, sign) => {
    const value = (row) => {
      const { number, text } = row.cells[column].dataset;
      return number === undefined ? text ?? null : Number(number);
    };
    const body = table.tBodies[0];
    body.append(...[...body.rows].sort((a, b) => order(value(a), value(b), sign)));
  });
}
