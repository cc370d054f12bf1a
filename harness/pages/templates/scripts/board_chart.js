// Picking models out in a chart. A model keeps its colour for as long as it is picked.
function paint(node, model, holders) {
  const picked = holders.filter(Boolean);
  node.classList.toggle("picked", picked.includes(model));
  node.style.setProperty("--colour", picked.includes(model) ? `var(--series-${holders.indexOf(model)})` : "");
  node.style.setProperty("--lane", picked.indexOf(model) - (picked.length - 1) / 2);
}

for (const chart of document.querySelectorAll(".chart")) {
  const picks = chart.querySelector(".picks");
  const boxes = [...picks.querySelectorAll("input")];
  const holders = Array(Number(picks.dataset.colours)).fill(null); // of each colour
  picks.onchange = () => {
    for (const { checked, value } of boxes) {
      if (checked !== holders.includes(value)) holders[holders.indexOf(checked ? null : value)] = checked ? value : null;
    }
    for (const box of boxes) {
      box.disabled = !box.checked && !holders.includes(null);
      paint(box.parentElement, box.value, holders);
    }
    chart.querySelectorAll(".track > span").forEach((mark) => paint(mark, mark.dataset.model, holders));
  };
  addEventListener("pageshow", picks.onchange); // The browser may have restored the boxes by then.
}
