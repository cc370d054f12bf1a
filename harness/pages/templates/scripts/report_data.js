// What `report_data.py` wrote. A cell is a score, a status, or null where the metric does not apply.
const data = JSON.parse(byId("data").textContent);
const cases = data.cases.map(([name, prompt, tags, ...cells], place) => (
  { place, name, prompt: data.prompts[prompt], tags: data.tags[tags], cells }
));
const statusOf = (cell) => (typeof cell === "number" ? "ok" : cell ?? "not_applicable");
const scoreText = (score) => score.toFixed(4).replace(/^-(0\.0+)$/, "$1");

// A case's file name and the view of each of its rows. They stay packed until someone asks.
async function detailsOf(place) {
  const packed = atob(data.parts[Math.floor(place / data.partSize)]);
  const bytes = Uint8Array.from(packed, (character) => character.charCodeAt(0));
  const part = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  return part[place % data.partSize];
}
