// Browsers keep the clipboard from pages that are served without HTTPS. There, the citation is only selected.
byId("copy").onclick = async () => {
  try {
    await navigator.clipboard.writeText(byId("citation").textContent);
    byId("copied").textContent = "Copied.";
  } catch {
    getSelection().selectAllChildren(byId("citation"));
    byId("copied").textContent = "It is selected; copy it with your keyboard.";
  }
};
