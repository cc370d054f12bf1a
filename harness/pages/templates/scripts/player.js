// Playing a video from this machine. `video_address.py` says where the folder's address comes from.
const player = byId("player");
const videoFolder = new URLSearchParams(location.search).get("videos") ?? data.videos;
let chosenFiles = null; // by their names within the folder that the reader chose
let playing = null; // the name of the open case's video

function addressOf(name) {
  if (chosenFiles) return chosenFiles.has(name) ? URL.createObjectURL(chosenFiles.get(name)) : null;
  return videoFolder && videoFolder + name.split("/").map(encodeURIComponent).join("/");
}

function withoutVideo(reason) {
  player.hidden = true;
  byId("no-video").hidden = false;
  byId("no-video-reason").textContent = reason;
}

// Null stops the player.
function play(name) {
  playing = name;
  URL.revokeObjectURL(player.src);
  player.removeAttribute("src");
  player.load();
  if (name === null) return;
  withoutVideo(`${name} is not at hand.`);
  const address = addressOf(name);
  if (address) player.src = address;
}

player.onloadeddata = () => {
  player.hidden = false;
  byId("no-video").hidden = true;
  if (!matchMedia("(prefers-reduced-motion)").matches) player.play().catch(() => {}); // The controls remain.
};
player.onerror = () => withoutVideo(`${playing} has moved, or this browser cannot play it.`);
byId("choose").onclick = () => byId("folder").click();
byId("folder").onchange = ({ target }) => {
  chosenFiles = new Map([...target.files].map((file) => [file.webkitRelativePath.replace(/^[^/]*\//, ""), file]));
  play(playing);
};
