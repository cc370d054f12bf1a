// The card of one row: its score, the frames at its worst moment, its curve and its cautions.
const picture = (name, alt) => html("img", { alt, src: `data:image/jpeg;base64,${data.pictures[name]}` });
const hasWorstMoment = (view) => view.curve && view.curve.range[0] < view.curve.range[1];

function framesOf(view) {
  const frames = view.frames.map(([number, name]) => html(
    "div", hasWorstMoment(view) && number === view.moment ? { class: "worst" } : {},
    picture(name, `Frame ${number}`), `frame ${number}`,
  ));
  return html("div", { class: "frames" }, ...frames);
}

function curveCaption(view) {
  const { label, worstIsHighest, isThinned } = view.curve;
  const worst = hasWorstMoment(view)
    ? `The worst moment is frame ${view.moment} (${secondsText(view, view.moment)}).`
    : "It does not vary.";
  return html("p", { class: "soft" }, `${label}; ${worstIsHighest ? "higher" : "lower"} is worse. ${worst}`, isThinned && " Each point is the worst of several.");
}

function momentCard(heading, score, view) {
  return html(
    "figure", { class: "moment" },
    html("figcaption", {}, heading, html("strong", {}, scoreText(score))),
    view.overlay && picture(view.overlay, "What the metric saw"),
    view.frames?.length && framesOf(view),
    view.curve && curveOf(view),
    view.curve && curveCaption(view),
    ...view.cautions.map((sentence) => html("p", { class: "warn" }, sentence)),
  );
}
