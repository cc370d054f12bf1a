// Everything about one video.
const dialog = byId("case");

function factsOf({ prompt, tags }) {
  const labels = tags.split("\n").filter(Boolean).map((tag) => html("span", { class: "tag" }, tag));
  return [prompt && html("p", {}, prompt), labels.length && html("p", {}, ...labels)].filter(Boolean);
}

// Metrics that have no score for the same reason share a line.
function unscoredOf({ cells }, views) {
  const titles = new Map();
  cells.forEach((cell, column) => {
    if (typeof cell === "number") return;
    const key = JSON.stringify([statusOf(cell), views[column].reason]);
    titles.set(key, [...(titles.get(key) ?? []), data.metrics[column]]);
  });
  return [...titles].map(([key, metrics]) => {
    const [status, reason] = JSON.parse(key);
    const style = { class: status === "not_applicable" ? "soft" : "bad" };
    return html("p", style, html("strong", {}, `${data.statuses[status]}: `), `${reason} (${metrics.join(", ")})`);
  });
}

// A click on the curve goes to that frame, and a line on it follows the player.
function tieToPlayer(curve, view) {
  curve.onclick = (event) => {
    player.pause();
    player.currentTime = (clickedFrame(view, event) + 0.5) / view.fps;
  };
  return () => {
    const x = frameToX(view, Math.min(Math.floor(player.currentTime * view.fps), view.count - 1));
    filled(curve.querySelector(".now"), { x1: x, x2: x }, []);
  };
}

async function openCase(place) {
  const chosen = cases[place];
  const { video, rows } = await detailsOf(place);
  const followers = [];
  const cards = chosen.cells.flatMap((cell, column) => {
    if (typeof cell !== "number") return [];
    const card = momentCard(html("span", {}, data.metrics[column]), cell, rows[column]);
    if (rows[column].curve) followers.push(tieToPlayer(card.querySelector(".curve"), rows[column]));
    return [card];
  });
  player.ontimeupdate = () => player.hidden || followers.forEach((follow) => follow());
  byId("case-name").textContent = chosen.name;
  byId("case-facts").replaceChildren(...factsOf(chosen));
  byId("case-rows").replaceChildren(...cards);
  byId("case-unscored").replaceChildren(...unscoredOf(chosen, rows));
  play(video);
  dialog.showModal();
  dialog.scrollTop = 0;
}

const caseButton = ({ place, name }) => html("button", { class: "plain link", "data-case": place, title: name }, name);

addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-case]");
  if (opener) openCase(Number(opener.dataset.case));
});
byId("close").onclick = () => dialog.close();
dialog.onclose = () => dialog.open || play(null);
