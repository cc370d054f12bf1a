// One row's values over the length of its video.
const PLOT = { left: 48, width: 266, top: 6, height: 58 };
const LEVELS = 90;
const LOWEST_LEVEL = "#".charCodeAt(0);

const frameToX = (view, frame) => PLOT.left + (PLOT.width * frame) / Math.max(view.count - 1, 1);
const secondsText = (view, frame) => `${(frame / view.fps).toFixed(2)} s`;
const axisText = (value) => (`${value}`.length > 7 ? value.toExponential(1) : `${value}`); // No more would fit.

function curveOf(view) {
  const { label, levels, span: [first, last], range: [low, high] } = view.curve;
  const bottom = PLOT.top + PLOT.height;
  const points = [...levels].flatMap((level, index) => {
    if (level === " ") return [];
    const frame = first + ((last - first) * index) / Math.max(levels.length - 1, 1);
    const share = low === high ? 0.5 : (level.charCodeAt(0) - LOWEST_LEVEL) / (LEVELS - 1);
    return [[frameToX(view, frame).toFixed(1), (bottom - PLOT.height * share).toFixed(1)]];
  });
  const upright = (name, x) => svg("line", { class: name, x1: x, x2: x, y1: PLOT.top - 4, y2: bottom + 3 });
  const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
  const described = `${label}, from ${low} to ${high}. It is worst at frame ${view.moment}.`;
  return svg(
    "svg", { class: "curve", viewBox: "0 0 320 82", role: "img", "aria-label": described },
    svg("path", { class: "axis", d: `M${PLOT.left} 2V${bottom + 3}h${PLOT.width}` }),
    low < high && upright("worst", frameToX(view, view.moment)),
    svg("polyline", { class: "mean", points: points.join(" ") }),
    ...(points.length <= 20 ? points.map(([cx, cy]) => svg("circle", { class: "mark", r: 2, cx, cy })) : []),
    upright("now", -10),
    text(PLOT.left - 4, PLOT.top + 4, "end", axisText(high)),
    text(PLOT.left - 4, bottom + 3, "end", axisText(low)),
    text(PLOT.left, 79, "start", "0 s"),
    text(PLOT.left + PLOT.width, 79, "end", secondsText(view, view.count - 1)),
  );
}

// The frame under a click on a curve.
function clickedFrame(view, event) {
  const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(event.currentTarget.getScreenCTM().inverse());
  return Math.round(Math.min(Math.max((x - PLOT.left) / PLOT.width, 0), 1) * (view.count - 1));
}
