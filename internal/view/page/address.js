// What the viewer has chosen is kept in the address, as #STACK?NAME=VALUE, so that it can be linked, reloaded and gone back to.

/** @param {boolean} isNewPlace whether Back is to return to the place before */
function saveAddress(isNewPlace) {
  const query = new URLSearchParams(filterNames.filter((name) => chosen[name]).map((name) => [name, chosen[name]]));
  if (chosen.view !== firstView()) query.set("view", chosen.view);
  const fragment = encodeURIComponent(chosen.stack?.path ?? "").replaceAll("%2F", "/") + (String(query) && `?${query}`);
  const address = location.href.split("#")[0] + (fragment && `#${fragment}`);
  if (address === location.href) return;
  try {
    history[isNewPlace ? "pushState" : "replaceState"](null, "", address);
  } catch {
    // A sandboxed frame has no address to keep.
  }
}

function loadAddress() {
  const [path, ...rest] = location.hash.slice(1).split("?");
  const query = new URLSearchParams(rest.join("?"));
  const stack = byPath.get(decoded(path));
  const before = JSON.stringify({ ...chosen, stack: "" });
  for (const name of filterNames) chosen[name] = query.get(name) ?? "";
  chosen.view = [...views.keys()].find((name) => name === query.get("view")) ?? firstView();
  if (JSON.stringify({ ...chosen, stack: "" }) !== before) drawView();
  if (stack !== chosen.stack) showStack(stack);
}

/** @param {string} text as a person may have typed it, with a bare percent sign */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
