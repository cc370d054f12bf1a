// Each metric's worst and best videos.
document.querySelectorAll(".evidence .examples").forEach((section, column) => {
  data.examples[column].forEach((examples, end) => {
    const cards = examples.map(([place, view]) => momentCard(caseButton(cases[place]), cases[place].cells[column], view));
    const heading = html("h3", {}, end ? "Best" : "Worst");
    if (cards.length) section.append(heading, html("div", { class: `grid ${end ? "best" : "worst"}-videos` }, ...cards));
  });
});
